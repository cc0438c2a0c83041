// Child processes that do not outlive the tests.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { eventually } from "./wait.js";

const KEPT_OUTPUT = 200_000;
const running = new Set();

process.on("exit", () => running.forEach((child) => child.kill("SIGKILL")));
for (const signal of ["SIGINT", "SIGTERM"]) {
  process.on(signal, () => process.exit(1));
}

export class Process {
  output = "";

  constructor(program, args, env = {}) {
    // The developer's own settings must not lead a test to a real store.
    const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("RUSHLANE_"));
    this.child = spawn(program, args, {
      env: { ...Object.fromEntries(inherited), ...env },
      stdio: ["ignore", "pipe", "pipe"],
    });
    running.add(this.child);
    for (const stream of [this.child.stdout, this.child.stderr]) {
      stream.on("data", (text) => (this.output = (this.output + text).slice(-KEPT_OUTPUT)));
    }
    this.exited = once(this.child, "close").finally(() => running.delete(this.child));
  }

  /** Waits until the output matches, and returns the match. */
  async printed(pattern) {
    await eventually(`the output ${pattern}`, () => pattern.test(this.output) || !running.has(this.child));
    const match = pattern.exec(this.output);
    if (!match) {
      throw new Error(`${this.child.spawnfile} has ended:\n${this.output}`);
    }
    return match;
  }

  /** Returns the exit code. */
  async stop(signal = "SIGKILL") {
    this.child.kill(signal);
    return (await this.exited)[0];
  }
}

export function rushlane(args, env) {
  if (!process.env.RUSHLANE_BINARY) {
    throw new Error("set RUSHLANE_BINARY to the path of rushlane");
  }
  return new Process(process.env.RUSHLANE_BINARY, args, env);
}
