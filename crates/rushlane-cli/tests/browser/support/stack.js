// What all tests share: MongoDB, two instances, a webhook for their relay, and a browser.

import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { chromium } from "playwright-core";
import { startMongo } from "./mongo.js";
import { rushlane } from "./processes.js";
import { PATIENCE_MS, eventually } from "./wait.js";

const KEYS = {
  admin: 'scopes = ["admin"]',
  reader: 'scopes = ["read"]',
  settler: 'scopes = ["read", "settle"]',
  refunder: 'scopes = ["read", "refund"]',
  shop: 'scopes = ["claim"]',
  finance: 'scopes = ["read"]\nbooks = ["ledgers/*"]',
  double: 'scopes = ["admin"]\nbooks = ["sales/double*"]',
};

export const secretOf = (name) => `${name}-secret-0123456789`;

/** It refuses the events of the books in `refused`, and records the others. */
async function startWebhook() {
  const webhook = { refused: new Set(), delivered: [] };
  const server = createServer(async (request, response) => {
    const event = await json(request).catch(() => ({}));
    const isRefused = webhook.refused.has(event.book);
    if (!isRefused) {
      webhook.delivered.push(event);
    }
    response.writeHead(isRefused ? 400 : 204).end();
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return Object.assign(webhook, { server, url: `http://127.0.0.1:${server.address().port}/` });
}

function configFor(webhook) {
  const keys = Object.entries(KEYS).map(
    ([name, rights]) => `[[keys]]\nname = "${name}"\nsecret = "${secretOf(name)}"\n${rights}\n`,
  );
  return `${keys.join("")}
    [[relays]]
    name = "orders"
    to = "${webhook.url}"
    secrets = ["whsec_${Buffer.alloc(32, 1).toString("base64")}"]
    books = ["sales/relayed-*"]
    types = ["claim.confirmed"]
    set_aside_after = "1s"`;
}

async function startInstance(uri, config) {
  const server = rushlane([
    "serve",
    "--store",
    uri,
    "--config",
    config,
    "--listen",
    "127.0.0.1:0",
    "--max-wait",
    "15s",
  ]);
  const [, url] = await server.printed(/"url":\s*"(http:[^"]+?)\/?"/);
  await eventually("the instance to be ready", async () => (await fetch(`${url}/readyz`)).ok);
  return Object.assign(server, { url });
}

function launchBrowser() {
  const executablePath = execFileSync("sh", ["-c", 'command -v "${CHROMIUM:-chromium}"'], { encoding: "utf8" }).trim();
  return chromium.launch({ executablePath, timeout: PATIENCE_MS });
}

/** The browser talks to `front`. The tests' own requests go to `back`. */
export async function startStack() {
  const folder = mkdtempSync(join(tmpdir(), "rushlane-console-"));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  const [{ mongod, uri }, webhook, browser] = await Promise.all([startMongo(folder), startWebhook(), launchBrowser()]);
  const config = join(folder, "rushlane.toml");
  writeFileSync(config, configFor(webhook));
  const front = await startInstance(uri, config);
  const back = await startInstance(uri, config);
  const stop = async () => {
    await Promise.all([browser.close(), front.stop(), back.stop(), mongod.stop()]);
    webhook.server.closeAllConnections();
  };
  return { front, back, mongod, webhook, browser, folder, stop };
}
