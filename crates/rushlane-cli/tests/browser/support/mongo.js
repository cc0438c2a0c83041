// A replica set of one member on a loopback port.

import { once } from "node:events";
import { connect, createServer } from "node:net";
import { Process } from "./processes.js";

const OP_MSG = 2013;

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

function int32(value) {
  const bytes = Buffer.alloc(4);
  bytes.writeInt32LE(value);
  return bytes;
}

/** BSON for the strings, integers, lists and objects of one command, which saves installing a driver. */
function bson(object) {
  const elements = Object.entries(object).flatMap(([name, value]) => {
    const head = (type) => Buffer.from(`${String.fromCharCode(type)}${name}\0`);
    if (typeof value === "string") {
      return [head(2), int32(value.length + 1), Buffer.from(`${value}\0`)];
    }
    return typeof value === "number" ? [head(16), int32(value)] : [head(Array.isArray(value) ? 4 : 3), bson(value)];
  });
  const body = Buffer.concat([...elements, Buffer.of(0)]);
  return Buffer.concat([int32(body.length + 4), body]);
}

async function runCommand(port, command) {
  const message = Buffer.concat([
    int32(1),
    int32(0),
    int32(OP_MSG),
    int32(0),
    Buffer.of(0),
    bson({ ...command, $db: "admin" }),
  ]);
  const socket = connect(port, "127.0.0.1");
  socket.write(Buffer.concat([int32(message.length + 4), message]));
  await once(socket, "data");
  socket.destroy();
}

export async function startMongo(folder) {
  const port = await freePort();
  const options = ["--replSet", "rs", "--bind_ip", "127.0.0.1", "--nounixsocket", "--wiredTigerCacheSizeGB", "0.5"];
  const mongod = new Process("mongod", ["--dbpath", folder, "--port", String(port), ...options]);
  await mongod.printed(/Waiting for connections/);
  await runCommand(port, { replSetInitiate: { _id: "rs", members: [{ _id: 0, host: `127.0.0.1:${port}` }] } });
  await mongod.printed(/Transition to primary complete/i);
  return { mongod, uri: `mongodb://127.0.0.1:${port}/console?replicaSet=rs` };
}
