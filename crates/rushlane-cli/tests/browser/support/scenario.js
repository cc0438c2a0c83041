// Declares browser tests. Each runs in English on a laptop and in Chinese on a phone.

import { after, test } from "node:test";
import { Api } from "./api.js";
import { Operator } from "./operator.js";
import { startStack } from "./stack.js";

export const LAPTOP = { width: 1280, height: 800 };
export const PHONE = { width: 390, height: 844 };
export const ENGLISH_LAPTOP = { language: "en", viewport: LAPTOP };
const PROFILES = [ENGLISH_LAPTOP, { language: "zh-CN", viewport: PHONE }];
// These would double the time of every run, so they run only on request.
if (process.env.RUSHLANE_ALL_SIZES) {
  PROFILES.push({ language: "en", viewport: PHONE }, { language: "zh-CN", viewport: LAPTOP });
}

let starting;

after(async () => (await starting)?.stop());

export function sharedStack() {
  return (starting ??= startStack());
}

/** Loading the page costs more than most tests, so those that passed leave theirs to the next. */
const idleOperators = new Map();

async function run(ui, steps) {
  try {
    await steps(ui);
    await ui.assertNoIncident();
  } catch (error) {
    error.message += ui.incidents.map((incident) => `\n${incident}`).join("");
    await ui.leave();
    throw error;
  }
}

/** Runs `steps` in a new tab. Any incident in the browser fails it. */
export async function inNewTab(url, profile, steps) {
  const ui = await Operator.start((await sharedStack()).browser, url, profile);
  await run(ui, steps);
  await ui.leave();
}

async function inUsedTab(url, profile, steps) {
  const ui = idleOperators.get(profile) ?? (await Operator.start((await sharedStack()).browser, url, profile));
  idleOperators.delete(profile);
  await run(ui, steps);
  await ui.tidyUp();
  idleOperators.set(profile, ui);
}

function declare(name, steps, inTab, options) {
  for (const profile of PROFILES) {
    test(`${name} (${profile.language}, ${profile.viewport.width})`, async () => {
      const stack = await sharedStack();
      const api = new Api(stack.back.url);
      await inTab(stack.front.url, options ? { ...profile, ...options } : profile, (ui) =>
        steps({ ui, t: ui.t.bind(ui), api, stack }),
      );
    });
  }
}

export function scenario(name, steps) {
  declare(name, steps, inUsedTab);
}

/** For a test that changes its tab's clock, language or scripts. */
export function isolatedScenario(name, steps) {
  declare(name, steps, inNewTab);
}

export function signedOutScenario(name, steps) {
  declare(name, steps, inNewTab, { key: null });
}
