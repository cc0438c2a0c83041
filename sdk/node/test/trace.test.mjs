import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { Agent } from "node:http";
import { test } from "node:test";

import { InvalidRequestError, Rushlane } from "rushlane";

import { bottle, connect, createSale, useServer } from "./support.mjs";

const server = useServer();
const context = new AsyncLocalStorage();
const traceparent = () => context.getStore();
const trace = (n) => `00-4bf92f3577b34da6a3ce929d0e0e473${n}-00f067aa0ba902b7-01`;

test("the calls of one request each keep their own trace, as far as their events", async (t) => {
  const { client, proxy } = await connect(t, server, { traceparent });
  const sale = await createSale(client, 9);
  const traces = [trace(1), undefined, trace(2)];
  await Promise.all(traces.map((it, n) => context.run(it, () => sale.claim(`o${n}`, bottle(`u${n}`)))));
  const { headers, calls } = proxy.requests.at(-1);
  assert.equal(headers.traceparent, undefined);
  assert.deepEqual(calls.map((call) => call.traceparent), traces);

  await context.run(trace(3), () => sale.claimInOrder([{ id: "o3", ...bottle("u3") }]));
  const events = (await sale.events().toArray()).filter(({ type }) => type === "claim.confirmed");
  events.sort((a, b) => a.data.id.localeCompare(b.data.id));
  assert.deepEqual(events.map((event) => event.traceparent), [...traces, trace(3)]);
});

test("a batch is sent outside its callers' contexts, so an HTTP agent finds no trace for its header", async (t) => {
  const client = new Rushlane({ url: server.url });
  t.after(() => client.close());
  const found = [];
  const { addRequest } = Agent.prototype;
  t.mock.method(Agent.prototype, "addRequest", function (...parameters) {
    found.push(context.getStore());
    return addRequest.apply(this, parameters);
  });
  await context.run(trace(1), () => createSale(client, 9));
  await context.run(trace(2), () => client.health());
  assert.deepEqual(found, [undefined, trace(2)]);
});

test("a function that fails or returns something else than a trace does not fail the call", async (t) => {
  const { client, proxy } = await connect(t, server, { traceparent: () => context.getStore()() });
  const sources = [() => assert.fail("broken"), () => Promise.reject(new Error("broken")), () => 7, () => null, () => [trace(1)]];
  for (const source of sources) await context.run(source, () => Promise.all([createSale(client, 1), client.health()]));
  assert.deepEqual(proxy.requests.filter(({ headers, body }) => headers.traceparent || body.includes("traceparent")), []);
  assert.throws(() => new Rushlane({ url: server.url, traceparent: trace(1) }), InvalidRequestError);
});
