// The latest events of a book, newest first.

import { t } from "../text/language.js";
import { word } from "../text/words.js";
import { hrefIn } from "../ui/address.js";
import { h } from "../ui/dom.js";
import { button, card, hint, link, pill, time } from "../ui/parts.js";

/** @import { Book, BookEvent } from "../api/types.js" */

export const LATEST_EVENTS = { latest: true, limit: 20 };
const NOUNS_WITH_A_VIEW = ["claim", "transfer", "item", "account"];

/** @param {Event} event */
function toggleFreeze({ currentTarget }) {
  if (currentTarget instanceof HTMLElement) {
    const isFrozen = currentTarget.closest("section")?.toggleAttribute("data-frozen");
    currentTarget.textContent = isFrozen ? t("Follow") : t("Freeze|list");
  }
}

/**
 * @param {Book} book
 * @param {BookEvent[]} events
 * @param {(noun: string, data: any) => string} describe Says who is involved, and how much.
 */
export function eventsCard(book, events, describe) {
  const rows = events.toReversed().map(({ id, type, at, data }) => {
    const [noun = "", verb = ""] = type.split(".");
    const subject = data.id ?? data.sku ?? data.name ?? "";
    const name = NOUNS_WITH_A_VIEW.includes(noun) ? link(hrefIn(book, `${noun}s`, subject), subject) : subject;
    const what = h("div", {}, h("span", {}, word(noun), " ", name), h("span", { class: "dim" }, describe(noun, data)));
    return h("li", { "data-key": id }, pill(verb), what, time(at));
  });
  const list = h("ol", { class: "events", tabindex: 0, "aria-label": t("Events") }, rows);
  const title = [t("Events"), h("small", {}, t("All instances"))];
  return card(
    title,
    button(t("Freeze|list"), toggleFreeze, "quiet"),
    rows.length ? list : hint(t("There are no events.")),
  );
}
