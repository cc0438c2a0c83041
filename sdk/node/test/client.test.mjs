import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { getEventListeners } from "node:events";
import { test } from "node:test";
import { inspect, promisify } from "node:util";

import { InvalidRequestError, Rushlane } from "rushlane";

import { bottle, connect, createSale, gate, until, useServer } from "./support.mjs";

const server = useServer();
const times = (count, make) => Array.from({ length: count }, (_, n) => make(n));
const pathsIn = (proxy) => proxy.requests.flatMap(({ calls }) => calls.map(({ path }) => path));

test("the calls of one turn share a request, with confirms first, on one connection", async (t) => {
  const { client, proxy } = await connect(t, server);
  const sale = await createSale(client, 9, { hold_seconds: 60 });
  await sale.claim("o1", bottle("u1"));
  await Promise.all([sale.claim("o2", bottle("u2")), sale.confirm("o1")]);
  assert.deepEqual(proxy.requests.at(-1).calls.map(({ method }) => method), ["POST", "PUT"]);
  assert.equal(new Set(proxy.requests.map(({ port }) => port)).size, 1);
});

test("a rush sells exactly the stock, in requests of bounded size", async (t) => {
  const { client, proxy } = await connect(t, server, { deadlineMs: 60_000 });
  const sale = await createSale(client, 100);
  const results = await Promise.all(times(4500, (n) => sale.claim(`o${n}`, bottle(`u${n}`))));
  assert.equal(results.filter(({ value }, n) => value?.id === `o${n}`).length, 100);
  assert.equal(Math.max(...proxy.requests.map(({ calls }) => calls.length)), 1000);

  proxy.requests.length = 0;
  const large = (characters) => sale.claim("large", bottle("u1", { metadata: { note: "字".repeat(characters) } }));
  const errors = await Promise.all([200_000, 200_000, 400_000].map((it) => large(it).catch(({ kind }) => kind)));
  assert.deepEqual(errors, ["invalid", "invalid", "invalid"]);
  assert.deepEqual([...new Set(proxy.requests.map(({ calls }) => calls.length))], [1]);
});

test("a signal cancels calls, and those still queued are never sent", async (t) => {
  const { client, proxy } = await connect(t, server);
  const sale = await createSale(client, 9);
  const held = gate();
  proxy.intercept = () => held;
  const controller = new AbortController();
  const options = { signal: controller.signal };
  const sent = [sale.claim("sent", bottle("u1"), options), sale.listClaims(options).toArray()];
  await until(() => proxy.requests.length === 3);
  const queued = times(50, (n) => sale.claim(`queued-${n}`, bottle("u1"), options));
  assert.equal(getEventListeners(controller.signal, "abort").length, 1);
  controller.abort();
  const late = [sale.claim("queued-late", bottle("u1"), options), sale.settle("queued-late", bottle("u1"), options)];
  await Promise.all([...sent, ...queued, ...late].map((call) => assert.rejects(call, { name: "AbortError" })));
  assert.equal(getEventListeners(controller.signal, "abort").length, 0);
  held.open();
  assert.equal((await sale.claim("next", bottle("u1"))).result, "won");
  assert.deepEqual(pathsIn(proxy).filter((path) => path.includes("queued")), []);
});

test("each call has its own deadline", async (t) => {
  const { client, proxy } = await connect(t, server);
  const sale = await createSale(client, 9);
  const held = gate();
  proxy.intercept = () => held;
  const patient = sale.claim("patient", bottle("u1"), { deadlineMs: Infinity });
  for (const deadlineMs of [30, 60]) await assert.rejects(sale.get({ deadlineMs }), { kind: "unavailable" });
  held.open();
  assert.equal((await patient).result, "won");
});

test("a slow book may fill only half of the pending calls", async (t) => {
  const { client, proxy } = await connect(t, server, { maxPending: 8 });
  const [slow, other] = [await createSale(client, 999), await createSale(client, 9)];
  const held = gate();
  proxy.intercept = ({ body }) => body.includes("slow") && held;
  const waiting = times(4, (n) => slow.claim(`slow-${n}`, bottle("u1")));
  const probe = () => slow.claim("slow-probe", bottle("u1"), { deadlineMs: 50 }).catch((error) => error);
  await until(async () => (await probe()).code === "queue_full");
  assert.equal((await other.claim("o1", bottle("u1"))).result, "won");
  held.open();
  assert.deepEqual((await Promise.all(waiting)).map(({ result }) => result), times(4, () => "won"));
});

test("a retry sends the request as it was, and settle works from the id alone", async (t) => {
  const { client, proxy } = await connect(t, server);
  const sale = await createSale(client, 1);
  const dropOnce = () => ((proxy.intercept = undefined), "drop");
  proxy.intercept = dropOnce;
  const request = bottle("u1");
  const claiming = sale.claim("o1", request);
  request.user = "changed";
  assert.equal((await claiming).value.user, "u1");

  proxy.intercept = dropOnce;
  assert.equal((await sale.claim("o2", bottle("u2"))).result, "unknown");
  assert.equal((await sale.settle("o2", bottle("u2"))).code, "sold_out");
  assert.equal((await sale.getClaim("o2")).state, "released");

  proxy.intercept = dropOnce;
  const results = await sale.claimInOrder([bottle("u1", { id: "o1" }), bottle("u3", { id: "o3" })]);
  assert.deepEqual(results.map(({ result }) => result), ["won", "unknown"]);
  assert.equal((await results[1].settle()).code, "sold_out");

  proxy.intercept = dropOnce;
  await assert.rejects(sale.confirm("o2"), { kind: "conflict", code: "wrong_state" });
});

test("a page's cursor continues a list, and an event's id continues the events", async (t) => {
  const { client, proxy } = await connect(t, server);
  const sale = await createSale(client, 9);
  for (const id of ["a", "b", "c"]) await sale.claim(id, bottle("u1"));
  const { value: page } = await sale.listClaims({ limit: 2 }).pages().next();
  assert.deepEqual((await sale.listClaims({ after: page.next }).toArray()).map(({ id }) => id), ["c"]);

  const polls = () => proxy.requests.filter(({ path }) => path.includes("wait=")).length;
  const following = sale.events({ after: (await sale.events().toArray()).at(-1).id, follow: true }).toArray();
  await until(() => polls() === 1);
  await sale.claim("d", bottle("u1"));
  await until(() => polls() === 2);
  await client.close();
  assert.deepEqual((await following).map(({ data }) => data.id), ["d"]);
});

test("close lets pending calls finish, and refuses new ones", async (t) => {
  const { client } = await connect(t, server);
  const sale = await createSale(client, 0);
  const results = [];
  for (const method of ["claim", "settle"]) sale[method](method, bottle("u1")).then(({ code }) => results.push(code));
  await client.close();
  await until(() => results.length === 2);
  assert.deepEqual(results, ["sold_out", "sold_out"]);
  await assert.rejects(sale.get(), { kind: "unavailable", code: "client_closed" });
});

test("an idle client does not keep the process alive", async () => {
  const script = `
    const client = new (require("rushlane").Rushlane)({ url: "${server.url}", deadlineMs: 600000 });
    client.sale("missing").get().catch((error) => console.log(error.code));`;
  const { stdout } = await promisify(execFile)(process.execPath, ["-e", script], { timeout: 25_000 });
  assert.equal(stdout, "not_found\n");
});

test("bad arguments are refused before anything is sent", async (t) => {
  const { client, proxy } = await connect(t, server);
  const [sale, ledger] = [client.sale("s"), client.ledger("l")];
  const calls = [
    ...[1.5, 2 ** 53, "5", undefined].map((amount) => ledger.transfer("t1", { from: "a", to: "b", amount })),
    ...[42, "", "\ud800"].map((id) => sale.claim(id, bottle("u1"))),
    ledger.openAccount("a", { floor: NaN }),
    sale.claim("o1"),
    sale.edit({ ends_at: new Date("no date") }, { version: 1 }),
    sale.get({ deadlineMs: 0 }),
  ];
  await Promise.all(calls.map((call) => assert.rejects(call, InvalidRequestError)));
  assert.deepEqual(proxy.requests, []);
  for (const options of [{ url: [] }, { url: undefined }, { url: "localhost:8711" }, { maxPending: 0 }, { key: "" }]) {
    assert.throws(() => new Rushlane({ url: server.url, ...options }), InvalidRequestError);
  }
});

test("secrets are not shown", async (t) => {
  const isHidden = (value) => !inspect(value, { depth: null, showHidden: true }).includes("hunter2");
  const { client, proxy } = await connect(t, server, { key: "hunter2", deadlineMs: 200 });
  proxy.intercept = () => "drop";
  await assert.rejects(client.key(), isHidden);
  assert.ok(isHidden([client, client.sale("s"), client.stream("s")]));
  assert.throws(() => new Rushlane({ url: server.url, key: "hunter2\n" }), isHidden);
  assert.throws(() => new Rushlane({ url: server.url.replace("//", "//me:hunter2@") }), isHidden);
});

test("a state that this version does not know is not a win, in an ordered batch either", async (t) => {
  const { client, proxy } = await connect(t, server);
  const results = [{ status: 201, body: { id: "o1", state: "gifted" } }];
  proxy.intercept = () => ({ status: 200, body: JSON.stringify({ results }) });
  const sale = client.sale("newer");
  const [ordered] = await sale.claimInOrder([{ id: "o1", ...bottle("u1") }]);
  for (const { result, cause } of [ordered, await ordered.settle(), await sale.claim("o1", bottle("u1"))]) {
    assert.deepEqual([result, cause.kind, cause.code], ["unknown", "outcome_unknown", "unknown_state"]);
    assert.match(cause.message, /gifted/);
  }
  assert.equal(proxy.requests.length, 3);
});
