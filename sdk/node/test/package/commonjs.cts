// Runs outside the checkout, against the installed tarball.

import assert from "node:assert/strict";

import { NotFoundError, Rushlane } from "rushlane";
import { startServer } from "rushlane/testing";

async function main(): Promise<void> {
  const server = await startServer();
  const client = new Rushlane({ url: server.url });
  await assert.rejects(client.sale("missing").get(), NotFoundError);
  assert.equal((await import("rushlane")).NotFoundError, NotFoundError);
  await client.close();
  await server.close();
}

void main();
