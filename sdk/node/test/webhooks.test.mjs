import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { test } from "node:test";

import { InvalidRequestError, Rushlane, verifyWebhook, WebhookSignatureError } from "rushlane";
import { startServer } from "rushlane/testing";

const [secret, otherSecret] = [1, 2].map(() => `whsec_${randomBytes(32).toString("base64")}`);

/** Returns the webhook that a real relay sends for a transfer. */
async function receiveWebhook(t, setting) {
  const receiver = createServer();
  await once(receiver.listen(0, "127.0.0.1"), "listening");
  t.after(() => receiver.close());
  const config = `[[relays]]
    to = "http://127.0.0.1:${receiver.address().port}"
    secrets = ["${secret}"]
    types = ["transfer.confirmed"]
    ${setting}`;
  const server = await startServer({ config });
  const received = once(receiver, "request");
  try {
    const ledger = new Rushlane({ url: server.url }).ledger("wallets");
    await ledger.create();
    await Promise.all([ledger.openAccount("bank", { floor: null }), ledger.openAccount("u1")]);
    await ledger.transfer("t1", { from: "bank", to: "u1", amount: 5, metadata: { 订单: 2n ** 63n } });
    const [request, response] = await received;
    const body = await buffer(request);
    response.end();
    return { headers: request.headers, body };
  } finally {
    await server.close();
  }
}

for (const setting of ["concurrency = 1", "batch = 10"]) {
  test(`a relay's webhook is verified, with ${setting}`, { timeout: 60_000 }, async (t) => {
    const { headers, body } = await receiveWebhook(t, setting);
    const events = verifyWebhook(secret, headers, body);
    assert.deepEqual(
      events.map(({ book, data }) => [book, data.amount, data.metadata]),
      [["ledgers/wallets", 5n, { 订单: 2n ** 63n }]],
    );
    const upperCase = Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toUpperCase(), value]));
    assert.deepEqual(verifyWebhook([otherSecret, secret], upperCase, body.toString()), events);
    assert.deepEqual(verifyWebhook(secret, new Headers(headers), new Uint8Array(body)), events);

    assert.throws(() => verifyWebhook(otherSecret, headers, body), WebhookSignatureError);
    assert.throws(() => verifyWebhook(secret, headers, `${body} `), WebhookSignatureError);
    for (const name of ["webhook-id", "webhook-timestamp", "webhook-signature"]) {
      for (const value of [undefined, "1"]) {
        assert.throws(() => verifyWebhook(secret, { ...headers, [name]: value }, body), WebhookSignatureError);
      }
    }
    for (const empty of [undefined, "", "whsec_", "whsec_…"]) {
      assert.throws(() => verifyWebhook(empty, headers, body), InvalidRequestError);
    }
    assert.throws(() => verifyWebhook(secret, headers, JSON.parse(body)), InvalidRequestError);
    const clock = t.mock.method(Date, "now");
    for (const seconds of [-301, 301]) {
      clock.mock.mockImplementation(() => (Number(headers["webhook-timestamp"]) + seconds) * 1000);
      assert.throws(() => verifyWebhook(secret, headers, body), /within 5 minutes/);
    }
  });
}
