import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { ExactNumber, InvalidRequestError, NotFoundError } from "rushlane";

import { bottle, connect, until, useServer } from "./support.mjs";

const server = useServer();
const { paths } = JSON.parse(readFileSync(new URL("../../../docs/openapi.json", import.meta.url), "utf8"));
const inAnHour = () => new Date(Date.now() + 3_600_000);
const bottles = (quantity) => [{ sku: "moutai", quantity }];
const fieldOf = async (list, field) => (await list.toArray()).map((it) => it[field]);

async function useSale(client) {
  const sale = client.sale("double11");
  await sale.create({ items: [{ sku: "moutai", total: 3 }], hold_seconds: 900 });
  assert.equal((await sale.edit({ per_user: 5 }, { version: 1 })).version, 2);
  assert.equal((await sale.edit({ per_user: null }, { version: "*" })).per_user, null);
  assert.equal((await sale.get({ maxAge: 0 })).version, 3);
  assert.equal((await sale.addItems({ items: [{ sku: "券/1", total: 0 }] })).added, 1);
  assert.equal((await sale.addCodes("券/1", "run-1", { generate: 2 })).codes.length, 2);
  assert.equal((await sale.editItem("moutai", { total: 2 }, { version: 1 })).total, 2);
  await sale.adjust("restock-1", { items: [{ sku: "moutai", delta: 1 }] });
  assert.equal((await sale.getItem("moutai", { maxAge: 0 })).total, 3);
  assert.deepEqual(await fieldOf(sale.listItems({ limit: 1, maxAge: 0 }), "sku"), ["moutai", "券/1"]);
  assert.deepEqual(await fieldOf(sale.listItems({ limit: 1, prefix: "券/", state: "open" }), "sku"), ["券/1"]);
  assert.deepEqual(await fieldOf(sale.listItems({ prefix: "m", soldOut: true }), "sku"), []);

  const metadata = { order: 1234567890123456789n, price: new ExactNumber("0.10") };
  assert.equal((await sale.claim("o1", bottle("u1", { metadata }))).value.state, "held");
  assert.deepEqual((await sale.getClaim("o1")).metadata, metadata);
  const expiry = inAnHour();
  assert.deepEqual(new Date((await sale.extend("o1", { expires_at: expiry })).expires_at), expiry);
  assert.equal((await sale.confirm("o1", { reacquire: true })).state, "confirmed");
  assert.equal((await sale.refund("o1", "r1", { restock: false })).state, "refunded");
  const results = await sale.claimInOrder(["u2", " u3", "u4", "u5"].map((user, n) => bottle(user, { id: `b${n}` })));
  assert.deepEqual(results.map((it) => it.result), ["won", "failed", "won", "refused"]);
  assert.equal(results[1].error.kind, "invalid");
  assert.equal(results[3].problem.available, 0);
  assert.equal((await sale.release("b0")).state, "released");
  assert.deepEqual(await fieldOf(sale.listClaims({ user: "u4", state: "held", limit: 1 }), "id"), ["b2"]);
  assert.deepEqual(await fieldOf(sale.events({ latest: true, limit: 2 }), "type"), ["claim.released", "item.back_in_stock"]);
  assert.equal(typeof (await sale.activity()).seconds[0].p99_ms, "number");
  assert.equal((await sale.verify()).totals.sold, 1);
  assert.deepEqual(await fieldOf(client.listSales(), "name"), ["double11"]);
}

async function useLimits(sale) {
  const limits = [{ by: "phone", max: 1, period: "day" }];
  await sale.create({ items: [{ sku: "moutai", total: 9 }], limits, timezone: "Asia/Shanghai" });
  const { problem } = await sale.claim("o1", { user: "u1", identities: { phone: "138" }, items: bottles(2) });
  assert.deepEqual([problem.by, new Date(problem.resets_at).getUTCHours()], ["phone", 16]);
}

async function useWaitingList(sale) {
  await sale.create({ items: [{ sku: "moutai", total: 3 }], hold_seconds: 900 });
  const waiting = bottle("u2", { wait_seconds: 60 });
  const [won, deferred] = await sale.claimInOrder([{ id: "o1", user: "u1", items: bottles(3) }, { id: "o2", ...waiting }]);
  assert.deepEqual([won.result, deferred.result, deferred.claim.ahead], ["won", "deferred", 0]);
  assert.deepEqual(await sale.settle("o2", waiting), { result: "deferred", claim: await sale.getClaim("o2"), replayed: true });
  assert.equal((await sale.reduce("o1", { items: bottles(2) })).items[0].quantity, 2);
  const paid = await sale.confirm("o1", { items: bottles(1), metadata: { payment: "p1" } });
  assert.deepEqual([paid.items[0].quantity, paid.metadata], [1, { payment: "p1" }]);
  const events = await sale.events().toArray();
  assert.equal(events.find(({ type }) => type === "item.back_in_stock").data.available, 1);
}

async function useAdjustments(sale) {
  await sale.create({ items: [{ sku: "moutai", total: 0 }] });
  for (const id of ["a", "b"]) await sale.adjust(id, { items: [{ sku: "moutai", delta: 1 }], at: inAnHour() });
  assert.deepEqual(await sale.cancelAdjustment("a"), await sale.getAdjustment("a"));
  assert.deepEqual(await fieldOf(sale.listAdjustments({ limit: 1 }), "state"), ["cancelled", "scheduled"]);
}

async function useCodes(sale) {
  await sale.create({ items: [{ sku: "券/1", total: 0, exact_codes: true }] });
  await sale.addCodes("券/1", "a", { codes: ["aB1", "Ab1"] });
  assert.deepEqual((await sale.withdrawCodes("券/1", "b", ["aB1"])).withdrawn, ["aB1"]);
  assert.deepEqual(await fieldOf(sale.listCodes("券/1", { state: "free", limit: 1 }), "code"), ["Ab1"]);
  assert.equal((await sale.findCode("券/1", "aB 1")).state, "withdrawn");
  assert.equal(await sale.findCode("券/1", "ab1"), undefined);
}

async function useDraw(sale) {
  await sale.create({ items: [{ sku: "moutai", total: 1 }], ends_at: inAnHour(), draw: { source: "An index" } });
  for (const id of ["e1", "e2"]) assert.equal((await sale.claim(id, bottle(id))).claim.state, "entered");
  await sale.edit({ ends_at: new Date("2025-11-11") }, { version: 1 });
  assert.deepEqual(await sale.listEntries({ limit: 1 }).toArray(), ["e1", "e2"]);
  await sale.startDraw("first", { seed: "3412.07" });
  await until(async () => (await sale.getDraw("first")).state === "done");
  assert.deepEqual(await fieldOf(sale.listClaims({ draw: "first" }), "draw"), ["first"]);
  await sale.startDraw("again", { seed: "3412.07" });
  await until(async () => (await sale.getDraw("again")).state === "done");
  assert.deepEqual(await sale.listDraws({ limit: 1 }).toArray(), [await sale.getDraw("again"), await sale.getDraw("first")]);
}

async function useItemFilters(sale) {
  const items = [{ sku: "coupon", total: 0 }, { sku: "moutai", total: 1 }, { sku: "tea", total: 1 }];
  await sale.create({ items, hold_seconds: 900 });
  await sale.addCodes("coupon", "a", { generate: 1 });
  await sale.claim("o1", bottle("u1"));
  await sale.claim("o2", bottle("u2", { wait_seconds: 60 }));
  assert.deepEqual(await fieldOf(sale.listItems({ hasCodes: true }), "sku"), ["coupon"]);
  assert.deepEqual(await fieldOf(sale.listItems({ waiting: true }), "sku"), ["moutai"]);
  assert.deepEqual(await fieldOf(sale.listItems({ hasCodes: false, waiting: false, limit: 1 }), "sku"), ["tea"]);
}

async function useClaimRefunds(sale) {
  await sale.create({ items: [{ sku: "moutai", total: 3 }] });
  await sale.claim("订单/1", { user: "u1", items: bottles(3) });
  assert.deepEqual(await sale.listRefunds("订单/1").toArray(), []);
  const b = await sale.refund("订单/1", "b", { restock: true, items: bottles(1) });
  const a = await sale.refund("订单/1", "a", { restock: false, items: bottles(1) });
  assert.deepEqual(await sale.listRefunds("订单/1", { limit: 1 }).toArray(), [a, b]);
  await assert.rejects(sale.listRefunds("never").toArray(), NotFoundError);
}

async function useLedger(client) {
  const ledger = client.ledger("wallets");
  await ledger.create({ currency: "CNY" });
  assert.equal((await ledger.get()).currency, "CNY");
  assert.equal((await ledger.openAccount("bank", { floor: null })).floor, null);
  assert.equal((await ledger.openAccount("u1")).floor, 0n);
  const topUp = (amount, more) => ({ from: "bank", to: "u1", amount, ...more });
  assert.equal((await ledger.transfer("t1", topUp(500n, { hold_seconds: 60 }))).value.amount, 500n);
  assert.equal((await ledger.extend("t1", { expires_at: inAnHour() })).amount, 500n);
  assert.equal((await ledger.confirm("t1")).amount, 500n);
  assert.equal((await ledger.refund("t1", "r1", { amount: 100 })).amount, 100n);
  await assert.rejects(ledger.refund("t1", "r2", { amount: 900 }), (error) => error.problem.refundable === 400n);
  assert.equal((await ledger.getTransfer("t1")).refunded, 100n);
  assert.equal((await ledger.transfer("t2", { from: "u1", to: "bank", amount: 900 })).problem.available, 400n);
  assert.equal((await ledger.transferInOrder([topUp(7, { id: "t3", hold_seconds: 60 })]))[0].value.amount, 7n);
  assert.equal((await ledger.release("t3")).state, "released");
  assert.equal((await ledger.settle("t1", topUp(500n, { hold_seconds: 60 }))).replayed, true);
  assert.equal((await ledger.getAccount("u1")).balance, 400n);
  assert.deepEqual(await fieldOf(ledger.listAccounts(), "balance"), [-400n, 400n]);
  assert.deepEqual(await fieldOf(ledger.listAccounts({ prefix: "b", state: "open" }), "balance"), [-400n]);
  assert.deepEqual(await fieldOf(ledger.listTransfers({ account: "u1" }), "amount"), [500n, 7n]);
  const events = await ledger.events().toArray();
  assert.equal(events.find(({ type }) => type === "account.created").data.balance, 0n);
  assert.equal(events.find(({ type }) => type === "transfer.refunded").data.refund.amount, 100n);
  assert.equal((await ledger.activity()).seconds.length, 120);
  await ledger.refund("t1", "r0", { amount: 50 });
  assert.deepEqual(await fieldOf(ledger.listRefunds("t1", { limit: 1 }), "amount"), [50n, 100n]);
  assert.deepEqual(await ledger.listRefunds("t3").toArray(), []);
  assert.equal((await ledger.verify()).totals.balance, 0n);
  assert.deepEqual(await fieldOf(client.listLedgers(), "name"), ["wallets"]);
}

async function useAccounts(ledger) {
  await ledger.create();
  assert.equal((await ledger.openAccount("买家/1", { ceiling: 100, metadata: { tier: 1 } })).ceiling, 100n);
  const wallets = Array.from({ length: 9_998 }, (_, n) => ({ id: `u${n}` }));
  const accounts = [{ id: "bank", floor: null }, { id: "买家/1" }, ...wallets];
  assert.deepEqual(await ledger.openAccounts({ accounts }), { added: 9_999, existing: 1 });
  const { problem } = await ledger.transfer("t1", { from: "bank", to: "买家/1", amount: 101 });
  assert.deepEqual([problem.code, problem.balance, problem.ceiling], ["ceiling_exceeded", 101n, 100n]);
  const frozen = await ledger.editAccount("买家/1", { state: "frozen", floor: -5n }, { version: 1 });
  assert.deepEqual([frozen.state, frozen.floor, frozen.ceiling, frozen.metadata], ["frozen", -5n, 100n, { tier: 1 }]);
  await assert.rejects(ledger.editAccount("买家/1", { state: "open" }, { version: 1 }), { code: "version_mismatch" });
  const [event] = await ledger.events({ latest: true, limit: 1 }).toArray();
  assert.deepEqual([event.type, event.data], ["account.frozen", frozen]);
  const cleared = await ledger.editAccount("买家/1", { floor: null, ceiling: null, metadata: null });
  assert.deepEqual([cleared.floor, cleared.ceiling, cleared.metadata], [null, undefined, undefined]);
}

async function useLegs(ledger) {
  await ledger.create();
  await ledger.openAccounts({ accounts: [{ id: "u1" }, { id: "seller" }, { id: "fees" }] });
  const legs = [{ from: "u1", to: "seller", amount: 970 }, { from: "u1", to: "fees", amount: 30n }];
  const parts = (...amounts) => amounts.map((amount, leg) => ({ leg, amount }));
  const { value } = await ledger.transfer("t1", { legs, force: true, hold_seconds: 60 });
  assert.deepEqual([value.from, value.to, value.amount, value.force], ["u1", null, 1000n, true]);
  assert.deepEqual(value.legs[1], { ...legs[1], refunded: 0n });
  assert.equal((await ledger.reduce("t1", { legs: parts(900, 30) })).amount, 930n);
  await assert.rejects(ledger.reduce("t1", { legs: parts(901) }), ({ problem }) => problem.held === 900n);
  assert.equal((await ledger.confirm("t1", { legs: parts(800, 20) })).legs[0].amount, 800n);
  assert.deepEqual((await ledger.refund("t1", "r1", { legs: parts(80, 2), force: true })).legs, parts(80n, 2n));
  const events = await ledger.events().toArray();
  assert.equal(events.find(({ type }) => type === "transfer.reduced").data.legs[0].amount, 900n);
  assert.deepEqual(events.at(-1).data.refund.legs, parts(80n, 2n));
}

/** Reads what `useLegs` has paid and refunded. */
async function useStatements(ledger) {
  const range = { from: "2020-01-01T00:00:00+08:00", to: inAnHour(), limit: 1 };
  const page = await ledger.getStatement("u1", range);
  assert.deepEqual([page.opening_balance, page.data[0].amount, page.closing_balance], [0n, -800n, -738n]);
  assert.deepEqual(await fieldOf(ledger.listStatementRows("u1", { ...range, after: page.next }), "amount"), [-20n, 2n, 80n]);
  assert.deepEqual(await fieldOf(ledger.listStatementRows("seller", { order: "desc" }), "balance"), [720n, 800n]);
}

async function useEndOfSale(client, proxy) {
  const sale = client.sale("old");
  await sale.create({ items: [{ sku: "moutai", total: 3 }, { sku: "tea", total: 4 }] });
  for (const id of ["o1", "o2"]) await sale.claim(id, bottle("ann"));
  assert.deepEqual(await fieldOf(sale.listClaims({ user: "ann", order: "desc", limit: 1 }), "id"), ["o2", "o1"]);
  assert.deepEqual(await sale.totals(), { items: 2, total: 7, available: 5, held: 0, sold: 2 });
  await assert.rejects(sale.delete(), { kind: "conflict", code: "wrong_state" });

  await sale.edit({ state: "closed" }, { version: "*" });
  assert.deepEqual(await fieldOf(client.listSales({ state: "closed", prefix: "ol" }), "name"), ["old"]);
  assert.deepEqual(await client.listSales({ state: "open", prefix: "ol" }).toArray(), []);
  assert.equal((await sale.eraseUser("e/1", { user: "ann" })).count, 2);
  await until(async () => (await sale.getErasure("e/1")).state === "done");
  assert.equal((await sale.getClaim("o1")).erased, true);

  const faults = ["drop"];
  proxy.intercept = () => faults.pop();
  assert.deepEqual(await sale.delete(), { name: "old" });
  await assert.rejects(sale.get(), { kind: "not_found", code: "deleted", status: 410 });
  await assert.rejects(client.sale("never").delete(), { code: "not_found" });
}

async function useEndOfLedger(client) {
  const ledger = client.ledger("old");
  await ledger.create();
  await ledger.openAccounts({ accounts: [{ id: "bank", floor: null }, { id: "ann" }] });
  await ledger.transfer("t1", { from: "bank", to: "ann", amount: 5 });
  await assert.rejects(ledger.delete(), { kind: "conflict", code: "wrong_state" });
  await ledger.transfer("t2", { from: "ann", to: "bank", amount: 5 });
  assert.deepEqual(await fieldOf(ledger.listTransfers({ account: "ann", order: "desc" }), "id"), ["t2", "t1"]);
  assert.deepEqual(await fieldOf(client.listLedgers({ prefix: "ol" }), "name"), ["old"]);

  await ledger.editAccount("ann", { state: "closed" });
  const { account } = await ledger.eraseAccount("e1", { account: "ann" });
  await until(async () => (await ledger.getErasure("e1")).state === "done");
  const { erased, to } = await ledger.getTransfer("t1");
  assert.deepEqual([erased, to], [true, account]);
  const events = await ledger.events().toArray();
  assert.equal(events.find(({ type }) => type === "account.erased").data.balance, 0n);
  assert.equal(events.find(({ type }) => type === "transfer.erased").data.amount, 5n);
  assert.deepEqual([await ledger.delete(), await ledger.delete()], [{ name: "old" }, { name: "old" }]);
}

async function useService(client) {
  assert.equal((await client.health()).status, "ok");
  assert.equal((await client.ready()).status, "ok");
  assert.deepEqual((await client.key()).scopes, ["admin"]);
  assert.match(await client.metrics(), /^# /m);
  // This server has no MongoDB. collections.test.mjs has the calls that succeed.
  await assert.rejects(client.stock("products").take("p1", "u1"), NotFoundError);
  await assert.rejects(client.stream("votes").write([{}]), NotFoundError);
}

test("every route of the OpenAPI file has a method that works", async (t) => {
  const { client, proxy } = await connect(t, server);
  await useSale(client);
  await useLimits(client.sale("limits"));
  await useWaitingList(client.sale("waiting"));
  await useAdjustments(client.sale("timed"));
  await useCodes(client.sale("codes"));
  await useDraw(client.sale("draw"));
  await useItemFilters(client.sale("filters"));
  await useClaimRefunds(client.sale("refunds"));
  await useLedger(client);
  await useAccounts(client.ledger("accounts"));
  await useLegs(client.ledger("legs"));
  await useStatements(client.ledger("legs"));
  await useEndOfSale(client, proxy);
  await useEndOfLedger(client);
  await useService(client);

  const templateOf = (path) =>
    Object.keys(paths).find((template) => new RegExp(`^${template.replace(/{\w+}/g, "[^/?]+")}(\\?|$)`).test(path));
  const sent = proxy.requests.flatMap((request) => [request, ...request.calls]);
  const used = new Set(sent.map(({ method, path }) => `${method.toLowerCase()} ${templateOf(path)}`));
  const described = Object.entries(paths).flatMap(([path, item]) => Object.keys(item).map((it) => `${it} ${path}`));
  assert.deepEqual([...used].sort(), described.sort());
});

test("an inexact amount or an invalid date is refused before it is sent", async (t) => {
  const { client, proxy } = await connect(t, server);
  const ledger = client.ledger("wallets");
  const calls = [
    () => ledger.transfer("t1", { legs: [{ from: "a", to: "b", amount: 2 ** 53 }] }),
    () => ledger.confirm("t1", { amount: 0.5 }),
    () => ledger.reduce("t1", { legs: [{ leg: 0, amount: 0.5 }] }),
    () => ledger.openAccounts({ accounts: [{ id: "a", ceiling: 0.5 }] }),
    () => ledger.editAccount("a", { floor: NaN }),
    () => ledger.getStatement("a", { from: new Date("soon") }),
  ];
  for (const call of calls) await assert.rejects(call, InvalidRequestError);
  assert.deepEqual(proxy.requests, []);
});

test("a follower sends no cursor of its own, and does not retry events_gone", async (t) => {
  const { client, proxy } = await connect(t, server);
  const problem = { status: 410, title: "Gone", code: "events_gone", detail: "compacted", next: "7" };
  proxy.intercept = () => ({ status: 410, body: JSON.stringify(problem) });
  await assert.rejects(client.sale("any").events({ follow: true }).toArray(), { kind: "not_found", problem });
  assert.deepEqual(proxy.requests.map(({ path }) => path.includes("after")), [false]);
});
