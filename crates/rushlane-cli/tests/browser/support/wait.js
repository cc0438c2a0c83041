// Waiting for conditions. The limit is generous because it only ends a test that has already failed.

import { setTimeout as sleep } from "node:timers/promises";

export const PATIENCE_MS = Number(process.env.RUSHLANE_PATIENCE_MS ?? 90_000);

/** Calls `check` until it returns something truthy without throwing, and returns that. */
export async function eventually(what, check) {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    let cause;
    try {
      const result = await check();
      if (result) {
        return result;
      }
    } catch (error) {
      cause = error;
    }
    if (Date.now() > deadline) {
      throw new Error(`gave up waiting for ${what}`, { cause });
    }
    await sleep(40);
  }
}

/** A promise, and the function that resolves it. */
export function gate() {
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  return { open, opened };
}
