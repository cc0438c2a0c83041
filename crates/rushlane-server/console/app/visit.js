// Reads and draws the view of the present address, again and again. A new address ends the visit, so a
// late answer can never be drawn over a newer view.

import { call } from "../api/client.js";
import { Problem, hasCode } from "../api/problem.js";
import { currentKey, may, setCurrentKey } from "../api/session.js";
import { currentLanguage, t } from "../text/language.js";
import { currentAddress } from "../ui/address.js";
import { byId, fill, h } from "../ui/dom.js";
import { hint } from "../ui/parts.js";
import { patch } from "../ui/patch.js";
import { markFailed, markFresh } from "./freshness.js";
import { failurePage } from "./missing.js";
import { routeOf } from "./routes.js";
import { signInPage } from "./sign-in.js";
import { drawTopBar } from "./top-bar.js";

/** @import { Address } from "../ui/address.js" */
/** @import { Child } from "../ui/dom.js" */
/** @typedef {Address & {signal: AbortSignal}} Visit */
/** @typedef {(visit: Visit) => Promise<Child>} View Reads what it needs, and returns the page. */

const TICK_MS = 1000;

let present = new AbortController();
let presentBook = "";

/** @param {Event} [event] */
export function startVisit(event) {
  present.abort();
  present = new AbortController();
  const address = currentAddress();
  const book = address.parts.slice(0, 2).join("/");
  // Within one book the old page stays until the new one is read, which keeps the focus on its tabs.
  if (book !== presentBook || event?.type !== "hashchange") {
    fill(byId("view"), hint(t("Loading…")));
  }
  presentBook = book;
  byId("view").ariaBusy = "true";
  document.documentElement.lang = currentLanguage();
  document.title = [...address.parts.slice(1).reverse(), "Rushlane"].join(" · ");
  drawTopBar();
  void keepFresh({ ...address, signal: present.signal });
}

/** @param {Visit} visit */
async function keepFresh(visit) {
  const { signal } = visit;
  let dueAt = 0;
  let wake = () => {};
  const refreshNow = () => {
    dueAt = 0;
    wake();
  };
  addEventListener("refresh", refreshNow, { signal });
  document.addEventListener("visibilitychange", refreshNow, { signal });
  while (!signal.aborted) {
    const tick = new Promise((resolve) => {
      wake = () => resolve(undefined);
      setTimeout(wake, TICK_MS);
    });
    if (!document.hidden) {
      const isDue = performance.now() >= dueAt;
      if (isDue) {
        // Half a tick early, so that a timer's jitter cannot skip a whole tick.
        dueAt = performance.now() + (routeOf(visit).everySeconds - 0.5) * TICK_MS;
      }
      if (!(await refresh(visit, isDue))) {
        dueAt = 0;
      }
    }
    await tick;
  }
}

/**
 * Between two reads of the view it asks only for the key, which shows cheaply that the server answers.
 * @param {Visit} visit
 * @param {boolean} isDue
 * @returns {Promise<boolean>} Whether the page is up to date.
 */
async function refresh(visit, isDue) {
  const { signal } = visit;
  try {
    if (!isDue || !currentKey()) {
      const key = await call("v1/key", { signal });
      signal.throwIfAborted();
      setCurrentKey(key);
    }
    if (isDue) {
      show(visit, may("read") ? await routeOf(visit).view(visit) : signInPage());
    }
    markFresh();
    return true;
  } catch (error) {
    return signal.aborted || showFailure(visit, error);
  } finally {
    drawTopBar();
  }
}

/**
 * @param {Visit} visit
 * @param {unknown} error
 */
function showFailure(visit, error) {
  if (error instanceof Problem && error.isTemporary) {
    markFailed(error);
    // The last figures stay, marked as stale, unless they belong to the previous address.
    if (byId("view").ariaBusy) {
      show(visit, failurePage(error));
    }
    return false;
  }
  if (hasCode(error, "unauthorized")) {
    setCurrentKey(undefined);
  }
  show(visit, hasCode(error, "unauthorized") ? signInPage() : failurePage(error));
  markFresh();
  return true;
}

/**
 * @param {Visit} visit
 * @param {Child} page
 */
function show(visit, page) {
  if (visit.signal.aborted) {
    return;
  }
  const main = byId("view");
  patch(main, h("div", { class: "page" }, page));
  if (main.ariaBusy) {
    main.ariaBusy = null;
    if (!document.querySelector("dialog")) {
      scrollTo(0, 0);
    }
    if (document.activeElement === document.body) {
      /** @type {HTMLElement | null} */ (main.querySelector("[type=password]") ?? main.querySelector("h1"))?.focus();
    }
  }
}
