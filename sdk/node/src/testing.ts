// `rushlane/testing`: a real server for tests.

import { spawn } from "node:child_process";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

const STOP_TIMEOUT_MS = 10_000;

export interface ServerOptions {
  /** The default is the variable RUSHLANE_BINARY, or else `rushlane` on the PATH. */
  binary?: string;
  /** A MongoDB URI or a file. The default is a temporary file. */
  store?: string;
  /** The text of a config file, for keys, stocks, streams and relays. */
  config?: string;
  /** Further flags of `rushlane serve`. */
  args?: readonly string[];
  /** How long the server may take to start. The default is 30,000. */
  timeoutMs?: number;
}

export interface TestServer {
  readonly url: string;
  /** Stops the server, and deletes its temporary store. */
  close(): Promise<void>;
}

/** Starts `rushlane serve` on a free loopback port. */
export async function startServer(options: ServerOptions = {}): Promise<TestServer> {
  const { binary = process.env.RUSHLANE_BINARY || "rushlane", timeoutMs = 30_000 } = options;
  const folder = await mkdtemp(join(tmpdir(), "rushlane-"));
  const args = ["serve", "--listen", "127.0.0.1:0", ...(options.args ?? [])];
  // A developer's own settings must not point a test at a real store.
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("RUSHLANE_")));
  env.RUSHLANE_STORE = options.store ?? join(folder, "rushlane.db");
  if (options.config !== undefined) {
    env.RUSHLANE_CONFIG = join(folder, "rushlane.toml");
    await writeFile(env.RUSHLANE_CONFIG, options.config);
  }

  const child = spawn(binary, args, { env, stdio: ["ignore", "ignore", "pipe"] });
  const kill = (): void => void child.kill("SIGKILL");
  const ended = new Promise((resolve) => child.once("close", resolve));
  process.once("exit", kill);
  const close = async (): Promise<void> => {
    const timer = setTimeout(kill, STOP_TIMEOUT_MS);
    if (child.pid !== undefined) child.kill();
    await ended;
    clearTimeout(timer);
    process.off("exit", kill);
    await rm(folder, { recursive: true, force: true });
  };

  const log: string[] = [];
  let timer: NodeJS.Timeout | undefined;
  try {
    const url = await new Promise<string>((resolve, reject) => {
      timer = setTimeout(() => reject(new Error(`it was not listening after ${timeoutMs} ms`)), timeoutMs);
      child.on("error", (error) => reject(new Error(`${error.message}; set RUSHLANE_BINARY to the server's path`)));
      child.on("close", (code, signal) => reject(new Error(`it exited with ${code ?? signal}`)));
      // The reading never stops, because a full pipe would block the server.
      createInterface({ input: child.stderr }).on("line", (line) => {
        if (log.push(line) > 20) log.shift();
        const url = urlIn(line);
        if (url !== undefined) resolve(url);
      });
    });
    return { url, close };
  } catch (cause) {
    await close();
    throw new Error([`cannot start ${binary}: ${(cause as Error).message}`, ...log].join("\n"), { cause });
  } finally {
    clearTimeout(timer);
  }
}

function urlIn(line: string): string | undefined {
  try {
    const { message, url } = JSON.parse(line) as { message?: string; url?: string };
    return message === "listening" ? url : undefined;
  } catch {
    return undefined;
  }
}
