// Runs outside the checkout, against the installed tarball. It runs the README's example, and its
// function `checkTypes` has only to compile.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";

import { Rushlane, type Claim } from "rushlane";
import { startServer } from "rushlane/testing";

export async function checkTypes(client: Rushlane): Promise<void> {
  const order = await client.sale("s").claim("o1", { user: "u1", items: [{ sku: "a" }] });
  // @ts-expect-error A result that is not a win may be unknown, which has no code.
  if (order.result !== "won") console.log(order.code);
  if (order.result === "won") console.log(order.value satisfies Claim);
  if (order.result === "deferred") console.log(order.claim satisfies Claim);
  // @ts-expect-error A result that is neither refused nor unknown may be deferred, which has no units.
  if (order.result !== "refused" && order.result !== "unknown") console.log(order.value);
  // @ts-expect-error An id is text.
  await client.sale("s").confirm(1);
  // @ts-expect-error A sale's edit needs a version.
  await client.sale("s").edit({ state: "paused" });

  const payment = await client.ledger("l").transfer("t1", { from: "a", to: "b", amount: 1 });
  // @ts-expect-error Only a claim can be deferred.
  if (payment.result === "deferred") return;
  if (payment.result === "won") console.log(payment.value.amount satisfies bigint);
  if (payment.result === "refused") console.log(payment.problem.available satisfies bigint | null | undefined);
  for await (const event of client.ledger("l").events({ signal: AbortSignal.timeout(1) })) {
    console.log(event.traceparent satisfies string | null | undefined);
    if (event.type === "transfer.refunded") console.log(event.data.refund.amount satisfies bigint);
    if (event.type === "account.frozen") console.log(event.data.ceiling satisfies bigint | null | undefined);
  }
  const refund = await client.ledger("l").refund("t1", "r1", { legs: [{ leg: 0, amount: 1 }] });
  console.log(refund.legs?.[0]?.amount satisfies bigint | undefined);
  console.log((await client.ledger("l").getStatement("a", { from: new Date() })).closing_balance satisfies bigint);
  // @ts-expect-error A transfer in a batch needs an id.
  await client.ledger("l").transferInOrder([{ from: "a", to: "b", amount: 1 }]);
}

const server = await startServer();
// A reader who has followed the project's README already has this sale.
await new Rushlane({ url: server.url }).sale("double11").create({ items: [{ sku: "moutai", total: 100 }] });
const env = { ...process.env, RUSHLANE_URL: server.url };
const output = execFileSync(process.execPath, ["example.mjs"], { env, encoding: "utf8", timeout: 60_000 });
await server.close();
const readme = readFileSync("node_modules/rushlane/README.md", "utf8");
assert.equal(output, /```text\n([^`]*)```/.exec(readme)?.[1]);
