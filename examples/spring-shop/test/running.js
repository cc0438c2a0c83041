import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

/** @param {string} name */
export const script = (name) => fileURLToPath(new URL(`../${name}`, import.meta.url));

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/**
 * Starts ./run on a database of its own, and waits until the shop is ready.
 * @param {Record<string, string>} settings
 */
export async function startShop(settings) {
  const env = { ...process.env, ...settings, MONGODB_URI: "", SHOP_PORT: String(await freePort()) };
  // The test is too short to repay the optimising compiler.
  env.JAVA_TOOL_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC";
  const run = spawn(script("run"), { env, stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(run, "exit");
  const printed = {};
  for await (const line of createInterface(run.stdout)) {
    if (line.startsWith("Press")) break;
    const [, name, value] = line.match(/^(Shop|Console|Logs): +(.*)/) ?? [];
    if (name) printed[name] = value;
    else console.log(line);
  }
  if (!printed.Logs) throw new Error("./run did not start the shop");
  const pidFiles = readdirSync(printed.Logs).filter((file) => file.endsWith(".pid"));
  const pids = pidFiles.map((file) => [file.replace(".pid", ""), Number(readFileSync(`${printed.Logs}/${file}`, "utf8"))]);
  return {
    env,
    url: printed.Shop,
    rushlaneUrl: printed.Console,
    folder: printed.Logs,
    pids: Object.fromEntries(pids),
    async stop() {
      run.kill();
      await exited;
    },
  };
}
