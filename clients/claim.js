// Claims one unit from Rushlane, and retries after failures until it has a definite answer.
// Usage: node claim.js URL SALE ORDER USER SKU [resumed]
// If the server has API keys, set RUSHLANE_KEY to one with the scopes claim and settle.

import { setTimeout as sleep } from "node:timers/promises";

const ATTEMPTS = 20;
const TRY_AGAIN = [408, 429, 502, 503, 504];

/**
 * Sends the same request until it is answered. Also says if an attempt's outcome is unknown.
 * @param {string} method
 * @param {string} url
 * @param {object} body
 * @returns {Promise<{status: number, answer: {state: string, code: string, detail: string}, inDoubt: boolean}>}
 */
async function send(method, url, body) {
  const key = process.env.RUSHLANE_KEY;
  const headers = { "content-type": "application/json", ...(key && { authorization: `Bearer ${key}` }) };
  let inDoubt = false;
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    let pause = Math.random() * Math.min(2000, 50 * 2 ** attempt);
    try {
      const response = await fetch(url, { method, headers, body: JSON.stringify(body), signal: AbortSignal.timeout(5000) });
      const { status } = response;
      if (!TRY_AGAIN.includes(status)) {
        return { status, answer: await response.json(), inDoubt };
      }
      // A 503 from Rushlane means that nothing was done, but one from a proxy may not.
      inDoubt ||= status !== 429;
      pause += 1000 * (Number(response.headers.get("retry-after")) || 0);
      await response.body?.cancel();
    } catch {
      inDoubt = true;
    }
    await sleep(pause);
  }
  throw new Error("no answer yet: resume later, under the same order id");
}

/**
 * @param {string} server
 * @param {string} sale
 * @param {string} order Identifies the claim, so create it once, before the first attempt.
 * @param {string} user
 * @param {string} sku
 * @param {boolean} resumed Whether an earlier call for this order may have ended without an answer.
 * @returns {Promise<string>} The claim's state, such as `confirmed`, or the refusal's code, such as `sold_out`.
 */
async function claim(server, sale, order, user, sku, resumed) {
  const url = `${server}/v1/sales/${sale}/claims/${encodeURIComponent(order)}`;
  const { status, answer, inDoubt } = await send("PUT", url, { user, items: [{ sku }] });
  if (status < 300) return answer.state;
  if (status !== 409) throw new Error(answer.detail);
  if (inDoubt || resumed) {
    // An earlier attempt may be delayed and could still win. Releasing the id either
    // prevents that, or reveals that the attempt has won.
    const released = await send("POST", `${url}/release`, {});
    if (released.status === 409) return released.answer.state;
    if (released.status !== 200) throw new Error(released.answer.detail);
  }
  return answer.code;
}

const [server = "", sale = "", order = "", user = "", sku = "", resumed] = process.argv.slice(2);
console.log(await claim(server, sale, order, user, sku, Boolean(resumed)));
