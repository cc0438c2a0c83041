import { once } from "node:events";
import { createServer, request as httpRequest } from "node:http";
import { text } from "node:stream/consumers";
import { after, before } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { Rushlane } from "rushlane";
import { startServer } from "rushlane/testing";

/** Runs one real server for the tests of a file. */
export function useServer(options) {
  const server = {};
  before(async () => Object.assign(server, await startServer(options)));
  after(() => server.close?.());
  return server;
}

/**
 * Returns a client whose requests pass through a proxy, which records them in `requests`. Set
 * `proxy.intercept` to a function that delays a request, or returns "drop" or a response of its own.
 */
export async function connect(t, server, options = {}) {
  const proxy = { requests: [], intercept: undefined };
  const listener = createServer(async (incoming, outgoing) => {
    const { method, url: path, headers } = incoming;
    const body = await text(incoming);
    const calls = path === "/v1/batch" ? JSON.parse(body).requests : [];
    const request = { method, path, headers, body, calls, port: incoming.socket.remotePort };
    proxy.requests.push(request);
    const action = await proxy.intercept?.(request);
    if (action?.status) return outgoing.writeHead(action.status, action.headers).end(action.body);
    const forwarded = httpRequest(server.url, { method, path, headers, agent: false }, (response) => {
      if (action === "drop") outgoing.destroy();
      else response.pipe(outgoing.writeHead(response.statusCode));
    });
    outgoing.on("close", () => forwarded.destroy());
    forwarded.on("error", () => outgoing.destroy()).end(body);
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");
  const client = new Rushlane({ url: `http://127.0.0.1:${listener.address().port}`, ...options });
  t.after(async () => {
    await client.close();
    listener.close().closeAllConnections();
  });
  return { client, proxy };
}

let sales = 0;

export async function createSale(client, total, settings = {}) {
  const sale = client.sale(`sale-${++sales}`);
  await sale.create({ items: [{ sku: "moutai", total }], ...settings });
  return sale;
}

export const bottle = (user, more = {}) => ({ user, items: [{ sku: "moutai" }], ...more });

/** A promise with an `open` method that resolves it. */
export function gate() {
  let open;
  return Object.assign(new Promise((resolve) => (open = resolve)), { open });
}

export async function until(condition) {
  for (let tries = 0; !(await condition()); tries++) {
    if (tries === 2000) throw new Error(`this never became true: ${condition}`);
    await sleep(10);
  }
}
