#!/usr/bin/env node
// Runs the binary from the package that npm installed for this platform.
import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import { constants } from "node:os";
import { isatty } from "node:tty";

function fail(message) {
  console.error(`error: ${message}`);
  process.exit(2);
}

function findBinary() {
  const name = `rushlane-cli-${process.platform}-${process.arch}`;
  try {
    return createRequire(import.meta.url).resolve(`${name}/bin/rushlane`);
  } catch {
    return fail(
      `the package ${name} is not installed. It is an optional dependency, so do not omit those. ` +
        "There are packages for macOS and for Linux with glibc, on x64 and arm64.",
    );
  }
}

const child = spawn(findBinary(), process.argv.slice(2), { stdio: "inherit" });
child.on("error", (error) => fail(error.message));
child.on("exit", (code, signal) => process.exit(code ?? 128 + constants.signals[signal]));

process.on("SIGTERM", () => child.kill("SIGTERM"));
process.on("SIGHUP", () => child.kill("SIGHUP"));
// A terminal sends Ctrl-C to the child too, and a second signal would skip the final checkpoint.
process.on("SIGINT", () => [0, 1, 2].some(isatty) || child.kill("SIGINT"));
