import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";

import { MongoClient } from "mongodb";
import { Rushlane } from "rushlane";
import { startServer } from "rushlane/testing";

import { until } from "./support.mjs";

const hasMongod = !spawnSync("mongod", ["--version"]).error;
const config = `
  [[stocks]]
  name = "products"
  collection = "products"
  id_type = "string"
  records = "orders"

  [[streams]]
  name = "votes"
  collection = "votes"`;

async function startMongod(t) {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  const folder = await mkdtemp(join(tmpdir(), "mongod-"));
  const args = ["--dbpath", folder, "--port", port, "--bind_ip", "127.0.0.1", "--replSet", "rs", "--nounixsocket"];
  const child = spawn("mongod", args, { stdio: "ignore" });
  const exited = once(child, "exit");
  const uri = `mongodb://127.0.0.1:${port}/shop?directConnection=true`;
  const mongo = new MongoClient(uri, { useBigInt64: true });
  t.after(async () => {
    await mongo.close();
    child.kill("SIGKILL");
    await exited;
    await rm(folder, { recursive: true });
  });
  const admin = mongo.db("admin");
  await admin.command({ replSetInitiate: { _id: "rs", members: [{ _id: 0, host: `127.0.0.1:${port}` }] } });
  await until(async () => (await admin.command({ hello: 1 })).isWritablePrimary);
  return { uri, shop: mongo.db() };
}

test("takes and rows reach the user's collections", { skip: !hasMongod && !process.env.CI && "no mongod" }, async (t) => {
  assert.ok(hasMongod, "mongod must be on the PATH");
  const { uri, shop } = await startMongod(t);
  await shop.collection("products").insertOne({ _id: "茅台/1", stock: 2 });
  const server = await startServer({ config, args: ["--uri", uri] });
  try {
    const client = new Rushlane({ url: server.url });
    const order = 1234567890123456789n;
    const products = client.stock("products");
    const take = { quantity: 2, record: { order } };
    assert.equal((await products.take("茅台/1", "u1", take)).value.stock, 0);
    assert.equal((await products.settle("茅台/1", "u1", take)).replayed, true);
    assert.equal((await products.take("茅台/1", "u2")).code, "sold_out");
    assert.equal((await products.settle("茅台/1", "u2")).code, "sold_out");
    assert.equal((await shop.collection("orders").findOne()).order, order);

    assert.equal((await client.stream("votes").write([{ _id: order }, { _id: order + 1n }])).inserted, 2);
    assert.deepEqual((await shop.collection("votes").find().sort("_id").toArray()), [{ _id: order }, { _id: order + 1n }]);
  } finally {
    await server.close();
  }
});
