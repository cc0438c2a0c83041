// One person at the console. They find controls by their words, in their own language.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { CHINESE } from "../../../../rushlane-server/console/text/chinese.js";
import { secretOf } from "./stack.js";
import { PATIENCE_MS, eventually, gate } from "./wait.js";

/** With `RUSHLANE_CONSOLE_FILES=FOLDER`, the console's files come from there, so that an edit needs no build. */
async function serveFromFolder(context, url, folder) {
  const policy = (await fetch(url)).headers.get("content-security-policy");
  const isFile = ({ pathname }) => pathname === "/" || /^\/console\/.*\.(js|css|svg)$/.test(pathname);
  await context.route(isFile, (route) => {
    const name = new URL(route.request().url()).pathname.replace(/^\/(console\/)?/, "") || "index.html";
    return route.fulfill({ path: join(folder, name), headers: { "content-security-policy": policy } });
  });
}

export class Operator {
  /** Script errors, violations of the Content Security Policy, alerts and requests to other hosts. */
  incidents = [];
  /** The requests for data, as `METHOD /path?query`. */
  requests = [];
  pending = new Set();

  static async start(browser, url, { language, viewport, key = "admin", ...options }) {
    const context = await browser.newContext({ locale: language, viewport, timezoneId: "Asia/Shanghai", ...options });
    context.setDefaultTimeout(PATIENCE_MS);
    if (process.env.RUSHLANE_CONSOLE_FILES) {
      await serveFromFolder(context, url, process.env.RUSHLANE_CONSOLE_FILES);
    }
    if (key) {
      await context.addInitScript(
        (secret) => sessionStorage.getItem("key") ?? sessionStorage.setItem("key", secret),
        secretOf(key),
      );
    }
    return new Operator(await context.newPage(), url, language);
  }

  constructor(page, url, language) {
    Object.assign(this, { page, url, language, main: page.locator("main"), dialog: page.locator("dialog[open]") });
    page.on("pageerror", (error) => this.incidents.push(error.stack));
    page.on("dialog", (alert) => this.incidents.push(`alert ${alert.message()}`) && alert.dismiss());
    page.on("console", (message) => message.text().includes("Content Security") && this.incidents.push(message.text()));
    page.on("request", (request) => {
      if (
        !request
          .url()
          .replace(/^blob:/, "")
          .startsWith(url)
      ) {
        this.incidents.push(request.url());
      }
      if (request.resourceType() === "fetch") {
        this.requests.push(`${request.method()} ${request.url().slice(url.length)}`);
        this.pending.add(request);
      }
    });
    page.on("requestfinished", (request) => this.pending.delete(request));
    page.on("requestfailed", (request) => this.pending.delete(request));
  }

  async assertNoIncident() {
    assert.deepEqual(this.incidents, []);
    assert.equal(
      await this.page.locator("body :is(script, img:not(.brand img), b:not(.figure b))").count(),
      0,
      "text has become markup",
    );
  }

  async tidyUp() {
    await this.page.unrouteAll({ behavior: "ignoreErrors" });
    await this.open("nowhere");
    await this.page.evaluate(() => {
      document.querySelector("dialog")?.close();
      document.querySelector("#toasts").replaceChildren();
      Object.keys(sessionStorage)
        .filter((name) => name !== "key")
        .forEach((name) => sessionStorage.removeItem(name));
    });
  }

  async leave() {
    await this.page.unrouteAll({ behavior: "ignoreErrors" });
    await this.page.context().close();
  }

  t(phrase, values = {}) {
    assert.ok(phrase in CHINESE, `the console has no phrase ${phrase}`);
    const text = this.language === "en" ? phrase.replace(/\|.*/, "") : CHINESE[phrase];
    return text.replace(/\{(\w+)\}/g, (_, name) => values[name]);
  }

  /** Goes to the address, and waits until its view is drawn. */
  async open(address) {
    if (this.page.url().startsWith(this.url)) {
      await this.page.evaluate(async (hash) => {
        const isNew = new URL(hash, location.href).hash !== location.hash;
        const changed = isNew && new Promise((resolve) => addEventListener("hashchange", resolve, { once: true }));
        location.hash = hash;
        await changed;
      }, `#${address}`);
    } else {
      await this.page.goto(`${this.url}/#${address}`);
    }
    await this.drawn();
  }

  async drawn() {
    await eventually("the view", () => this.page.locator("main:not([aria-busy]) h1").count());
  }

  /** Waits until the text of `locator` includes, or matches, each of `texts`. */
  async sees(locator, ...texts) {
    await eventually(texts.join(" and "), async () => {
      const shown = (await locator.allTextContents()).join("\n");
      assert.ok(
        texts.every((text) => (text instanceof RegExp ? text.test(shown) : shown.includes(text))),
        `the page has: ${shown}`,
      );
      return true;
    });
  }

  /** Waits until `locator` has exactly these texts. */
  async reads(locator, ...texts) {
    await eventually(texts.join(", "), async () => assert.deepEqual(await locator.allTextContents(), texts) ?? true);
  }

  fact(phrase, values) {
    return this.page.locator("dt").getByText(this.t(phrase, values), { exact: true }).locator("+ dd");
  }

  figure(phrase) {
    return this.page.locator(".figure", { hasText: this.t(phrase) }).locator("b");
  }

  column(phrase) {
    return this.page.locator(`td[data-label="${phrase === "SKU" ? phrase : this.t(phrase)}"]`);
  }

  get state() {
    return this.page.locator("h1 + .pill");
  }

  get toasts() {
    return this.page.locator("#toasts");
  }

  button(phrase, within = this.main) {
    return within.getByRole("button", { name: this.t(phrase), exact: true });
  }

  async click(phrase, within) {
    await this.button(phrase, within).click();
  }

  async follow(text) {
    await this.main.getByRole("link", { name: text, exact: true }).first().click();
  }

  /** Sets controls by their names. */
  async fill(values, within = this.dialog) {
    for (const [name, value] of Object.entries(values)) {
      const control = within.locator(`[name=${name}]`).last();
      if (typeof value === "boolean") {
        await control.setChecked(value);
      } else {
        await ((await control.evaluate((it) => it.tagName)) === "SELECT"
          ? control.selectOption(value)
          : control.fill(value));
      }
    }
  }

  async submit(values = {}) {
    await this.fill(values);
    await this.dialog.locator("form > .actions button:last-child").click();
  }

  /** Submits the dialog, and waits until it has closed with success. */
  async finish(values) {
    await this.submit(values);
    await eventually(
      "the dialog to close",
      async () => assert.deepEqual(await this.dialog.allTextContents(), []) ?? true,
    );
  }

  async closeDialog() {
    await this.click("Close|dialog", this.dialog);
  }

  async find(text) {
    await this.page.fill("[name=q]", text);
    await this.page.press("[name=q]", "Enter");
    await this.sees(this.main, this.t("Results for “{text}”", { text }));
  }

  /** Sets the filters of a list, and applies them. */
  async filter(values) {
    const form = this.page.locator(".card .query");
    await this.fill(values, form);
    await form.getByRole("button").click();
  }

  /** Returns the file that `act` downloads. */
  async download(act) {
    const [download] = await Promise.all([this.page.waitForEvent("download"), act()]);
    return {
      name: download.suggestedFilename(),
      bytes: await readFile(await download.path()),
      path: await download.path(),
    };
  }

  /** Lets `handle` deal with the next request that matches. */
  async intercept(method, pattern, handle) {
    let isUsed = false;
    await this.page.route(pattern, (route) => {
      if (isUsed || route.request().method() !== method) {
        return route.fallback();
      }
      isUsed = true;
      return handle(route);
    });
  }

  /** The next such request reaches the server, but its answer is lost. */
  async loseAnswer(method, pattern) {
    await this.intercept(method, pattern, async (route) => {
      await route.fetch();
      await route.abort();
    });
  }

  /** The answer to the next such request is kept until `deliver` is called. */
  async delayAnswer(method, pattern) {
    const [answered, released, delivered] = [gate(), gate(), gate()];
    await this.intercept(method, pattern, async (route) => {
      const response = await route.fetch();
      answered.open();
      await released.opened;
      await route.fulfill({ response });
      delivered.open();
    });
    return { answered: answered.opened, deliver: () => released.open() ?? delivered.opened };
  }

  /** Waits until the page has asked the server a few more times, and so has had time to change. */
  async ticks(count = 2) {
    const isTick = (request) => /^GET \/v1\/(key|(sales|ledgers)\/[\w-]+)$/.test(request);
    const target = this.requests.filter(isTick).length + count;
    await eventually("refreshes", () => this.requests.filter(isTick).length >= target);
  }
}
