// Keeps IN_FLIGHT single claims in flight until COUNT have won, after a warm-up.

import { randomBytes } from "node:crypto";

import { Rushlane } from "rushlane";

const [url, name, ...numbers] = process.argv.slice(2);
const [count, inFlight] = numbers.map(Number);
if (!(count > 0 && inFlight > 0)) {
  console.error("Usage: bench URL SALE COUNT IN_FLIGHT");
  process.exit(2);
}

const client = new Rushlane({ url, maxPending: Math.max(2 * inFlight, 10_000) });
const sale = client.sale(name);
const run = randomBytes(4).toString("hex");
let sent = 0;

async function claim(total) {
  const end = sent + total;
  let wins = 0;
  async function buyer() {
    while (sent < end) {
      const id = `${run}-${sent++}`;
      const order = await sale.claim(id, { user: `u${id}`, items: [{ sku: "moutai" }] });
      if (order.result !== "won") throw new Error(`claim ${id} is ${order.result}: ${order.code ?? order.cause}`);
      wins += 1;
    }
  }
  await Promise.all(Array.from({ length: inFlight }, buyer));
  return wins;
}

const warmUpWins = await claim(Math.floor(count / 4));
const began = performance.now();
const wins = await claim(count);
const seconds = (performance.now() - began) / 1000;
await client.close();
console.log(JSON.stringify({ wins, seconds, warm_up_wins: warmUpWins }));
