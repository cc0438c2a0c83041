// The driver for sdk/conformance/run.py: one JSON command per line in, one reply per line out.

import { AsyncLocalStorage } from "node:async_hooks";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";

import { parseJson, Rushlane, RushlaneError, stringifyJson, verifyWebhook } from "rushlane";

let client;
const unknownResults = new Map();
const trace = new AsyncLocalStorage();

function currentTrace() {
  if (trace.getStore() === "throw") throw new Error("the tracer is broken");
  return trace.getStore();
}

function report(n, { result, replayed, value, claim, code, settle }) {
  if (result === "unknown") unknownResults.set(n, settle);
  return { result, replayed, value: value ?? claim, code };
}

const operations = {
  connect({ urls, key, deadline_ms, max_pending, ca_file, tracing }) {
    void client?.close();
    const ca = ca_file ? readFileSync(ca_file) : undefined;
    const traceparent = tracing ? currentTrace : undefined;
    client = new Rushlane({ url: urls, key: key ?? undefined, ca, traceparent, deadlineMs: deadline_ms, maxPending: max_pending });
    return {};
  },
  claim: async ({ n, book, id, body }) => report(n, await client.sale(book).claim(id, body)),
  transfer: async ({ n, book, id, body }) => report(n, await client.ledger(book).transfer(id, body)),
  take: async ({ n, book, id, key, body }) => report(n, await client.stock(book).take(id, key, body)),
  settle: async ({ n, of }) => report(n, await unknownResults.get(of)()),
  confirm: async ({ book, id, reacquire, body }) => ({ value: await client.sale(book).confirm(id, { reacquire, ...body }) }),
  reduce: async ({ book, id, body }) => ({ value: await client.sale(book).reduce(id, body) }),
  cancel_adjustment: async ({ book, id }) => ({ value: await client.sale(book).cancelAdjustment(id) }),
  start_draw: async ({ book, id, body }) => ({ value: await client.sale(book).startDraw(id, body) }),
  get_draw: async ({ book, id }) => ({ value: await client.sale(book).getDraw(id) }),
  list_entries: async ({ book, limit }) => ({ ids: await client.sale(book).listEntries({ limit }).toArray() }),
  refund: async ({ book, id, refund_id, body }) => ({ value: await client.sale(book).refund(id, refund_id, body) }),
  create_sale: async ({ book, body }) => ({ value: await client.sale(book).create(body) }),
  release: async ({ book, id }) => ({ value: await client.sale(book).release(id) }),
  get_claim: async ({ book, id }) => ({ value: await client.sale(book).getClaim(id) }),
  get_account: async ({ book, id }) => ({ value: await client.ledger(book).getAccount(id) }),
  open_accounts: async ({ book, body }) => ({ value: await client.ledger(book).openAccounts(body) }),
  edit_account: async ({ book, id, body, version }) => ({ value: await client.ledger(book).editAccount(id, body, { version }) }),
  confirm_transfer: async ({ book, id, body }) => ({ value: await client.ledger(book).confirm(id, body) }),
  reduce_transfer: async ({ book, id, body }) => ({ value: await client.ledger(book).reduce(id, body) }),
  refund_transfer: async ({ book, id, refund_id, body }) => ({ value: await client.ledger(book).refund(id, refund_id, body) }),
  get_statement: async ({ book, id, query }) => ({ value: await client.ledger(book).getStatement(id, query) }),
  list_statement: async ({ book, id, query }) => ({ rows: await client.ledger(book).listStatementRows(id, query).toArray() }),
  edit_sale: async ({ book, body, version }) => ({ value: await client.sale(book).edit(body, { version }) }),
  async list_claims({ book, limit, state, draw }) {
    const claims = await client.sale(book).listClaims({ limit, state, draw }).toArray();
    return { ids: claims.map(({ id }) => id) };
  },
  async list_items({ book, limit, query: { sold_out: soldOut, ...query } = {} }) {
    const items = await client.sale(book).listItems({ limit, soldOut, ...query }).toArray();
    return { ids: items.map(({ sku }) => sku) };
  },
  async list_accounts({ book, limit, query }) {
    const accounts = await client.ledger(book).listAccounts({ limit, ...query }).toArray();
    return { ids: accounts.map(({ id }) => id) };
  },
  async events({ book, after, count }) {
    const events = [];
    for await (const { id, type, traceparent } of client.sale(book).events({ after, follow: true })) {
      if (events.push({ id, type, traceparent }) >= count) break;
    }
    return { events };
  },
  verify_webhook: ({ secret, headers, body }) => ({ ids: verifyWebhook(secret, headers, body).map(({ id }) => id) }),
};

async function run(command) {
  try {
    return await trace.run(command.traceparent, operations[command.op], command);
  } catch (error) {
    if (error instanceof RushlaneError) return { error: error.kind, code: error.code };
    throw error;
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  const command = parseJson(line);
  void run(command).then((reply) => console.log(stringifyJson({ n: command.n, ...reply })));
}
await client?.close();
