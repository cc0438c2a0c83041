import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { chromium } from "playwright-core";

/**
 * Runs `steps` on the console at the address in the first argument. Any script error, any violation of
 * the Content Security Policy and any request to another host fails the run.
 * @param {(page: import("playwright-core").Page, url: string) => Promise<void>} steps
 * @returns {Promise<void>}
 */
export async function withConsole(steps) {
  const url = new URL(process.argv[2]).origin;
  const executablePath = process.env.CHROMIUM ?? execSync("command -v chromium").toString().trim();
  const browser = await chromium.launch({ executablePath });
  try {
    const page = await browser.newPage({ viewport: { width: 1600, height: 900 }, locale: "en-US" });
    /** @type {string[]} */
    const problems = [];
    page.on("pageerror", (error) => problems.push(error.message));
    page.on("console", (message) => message.text().includes("Content Security") && problems.push(message.text()));
    page.on("request", (request) => request.url().startsWith(url) || problems.push(request.url()));
    await page.goto(url);
    await steps(page, url);
    assert.deepEqual(problems, []);
  } finally {
    await browser.close();
  }
}
