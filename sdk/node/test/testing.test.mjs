import assert from "node:assert/strict";
import { test } from "node:test";

import { Rushlane } from "rushlane";
import { startServer } from "rushlane/testing";

test("the server takes a config, and ignores the caller's own settings", async (t) => {
  process.env.RUSHLANE_LOG = "off";
  t.after(() => delete process.env.RUSHLANE_LOG);
  const key = "a-secret-for-this-test";
  const server = await startServer({ config: `[[keys]]\nname = "shop"\nsecret = "${key}"\nscopes = ["read"]` });
  t.after(() => server.close());
  assert.equal((await new Rushlane({ url: server.url, key }).key()).name, "shop");
  await assert.rejects(new Rushlane({ url: server.url }).key(), { kind: "auth", status: 401 });
});

test("a server that cannot start says why", async () => {
  await assert.rejects(startServer({ binary: "./no-such-binary" }), /ENOENT; set RUSHLANE_BINARY/);
  await assert.rejects(startServer({ args: ["--no-such-flag"] }), /exited with 2\n.*--no-such-flag/);
});
