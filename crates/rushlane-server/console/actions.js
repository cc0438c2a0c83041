// The dialogs in which an operator changes or audits a book, or signs in.

import { call, errorMessage, pathOf, storeKey } from "./api.js";
import { byId, element, table } from "./dom.js";
import { translate } from "./text.js";

/** @import { BookView } from "./book.js" */
/** @typedef {{ok: boolean, entries: number, totals: Record<string, number>, problems: string[]}} Audit */

const dialog = /** @type {HTMLDialogElement} */ (byId("dialog"));
const form = /** @type {HTMLFormElement} */ (byId("dialog-form"));
const submit = /** @type {HTMLButtonElement} */ (byId("dialog-submit"));
byId("dialog-close").onclick = () => dialog.close();

/**
 * Opens the dialog. If `act` fails, the dialog stays open with the error and can be sent again.
 * @param {string} title
 * @param {Node[]} body
 * @param {(value: (field: string) => string) => Promise<unknown>} [act]
 * @returns {void}
 */
function openDialog(title, body, act) {
  byId("dialog-title").textContent = translate(title);
  byId("dialog-body").replaceChildren(...body);
  byId("dialog-error").textContent = "";
  Object.assign(submit, { textContent: translate(title === "newSale" ? "create" : title), hidden: !act });
  form.onsubmit = async (event) => {
    event.preventDefault();
    const values = new FormData(form);
    submit.disabled = true;
    try {
      await act?.((field) => String(values.get(field)).trim());
      dialog.close();
    } catch (error) {
      byId("dialog-error").textContent = errorMessage(error);
    }
    submit.disabled = false;
  };
  dialog.showModal();
}

/**
 * @param {string} name
 * @param {Partial<HTMLInputElement>} properties
 * @returns {HTMLElement}
 */
function field(name, properties) {
  return element("label", {}, element("small", {}, translate(name)), element("input", { name, autocomplete: "off", ...properties }));
}

/** @returns {void} */
export function signIn() {
  openDialog("signIn", [element("p", {}, translate("needsKey")), field("apiKey", { type: "password", required: true, pattern: "[ -~]+" })], (value) => {
    storeKey(value("apiKey"));
    return call("sales?limit=1");
  });
}

/** @returns {void} */
export function createSale() {
  const fields = [
    field("name", { required: true, pattern: "[A-Za-z0-9_\\-]{1,64}", title: "A-Z a-z 0-9 _ -" }),
    field("sku", { required: true }),
    field("total", { type: "number", min: "0", required: true }),
    field("perUser", { type: "number", min: "1" }),
    field("holdSeconds", { type: "number", min: "1" }),
    field("startsAt", { type: "datetime-local" }),
  ];
  openDialog("newSale", fields, async (value) => {
    const body = {
      items: [{ sku: value("sku"), total: Number(value("total")) }],
      per_user: Number(value("perUser")) || undefined,
      hold_seconds: Number(value("holdSeconds")) || undefined,
      starts_at: value("startsAt") ? new Date(value("startsAt")).toISOString() : undefined,
    };
    const path = pathOf({ family: "sales", name: value("name") });
    await call(path, { method: "PUT", body });
    location.hash = path;
  });
}

/**
 * @param {BookView} view
 * @returns {void}
 */
export function pauseOrResume({ book, settings }) {
  const [title, state] = settings?.state === "open" ? ["pause", "paused"] : ["resume", "open"];
  const edit = { method: "PATCH", body: { state }, version: settings?.version };
  openDialog(title, [element("p", {}, translate(`${title}Ask`))], () => call(pathOf(book), edit));
}

/**
 * @param {BookView} view
 * @returns {void}
 */
export function restock({ book, items }) {
  // The dialog keeps one id, so that sending it again after a lost response adds the units only
  // once.
  const id = `console-${crypto.getRandomValues(new Uint32Array(3)).join("-")}`;
  const sku = field("sku", { required: true, value: items.length === 1 ? items[0]?.sku : "" });
  sku.querySelector("input")?.setAttribute("list", "skus");
  const known = element("datalist", { id: "skus" }, ...items.map((item) => element("option", { value: item.sku })));
  openDialog("restock", [sku, known, field("delta", { type: "number", required: true })], (value) => {
    const body = { items: [{ sku: value("sku"), delta: Number(value("delta")) }] };
    return call(pathOf(book, "adjustments", id), { method: "PUT", body });
  });
}

/**
 * @param {BookView} view
 * @returns {Promise<void>}
 */
export async function audit({ book }) {
  const waiting = element("p", { className: "dim" }, translate("auditing"));
  openDialog("audit", [waiting]);
  try {
    /** @type {Audit} */
    const { ok, entries, totals, problems } = await call(pathOf(book, "verify"), { method: "POST" });
    waiting.replaceWith(
      element("p", { className: `verdict ${ok ? "won" : "failed"}` }, translate(ok ? "balanced" : "unbalanced")),
      table([], Object.entries({ entries, ...totals }).map(([name, value]) => [translate(name), value])),
      ...problems.map((problem) => element("p", {}, problem)),
    );
  } catch (error) {
    waiting.textContent = errorMessage(error);
  }
}
