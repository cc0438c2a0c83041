// One relay: how far behind it is, what it cannot deliver, and sending that again.

import { may } from "../api/session.js";
import { t } from "../text/language.js";
import { count } from "../text/numbers.js";
import { duration } from "../text/time.js";
import { href } from "../ui/address.js";
import { h } from "../ui/dom.js";
import { button, card, facts, hint, link, original, pill } from "../ui/parts.js";
import { table } from "../ui/table.js";
import { openWrite } from "../ui/write.js";

/** @typedef {{book: string, event: string, cause: string}} Undelivered */
/**
 * @typedef {{name: string, books: number, books_behind: number, lag_seconds: number, failing: Undelivered[],
 *   set_aside_count: number, set_aside: Undelivered[], is_resending: boolean}} Relay
 */

/** @param {string} book Such as `sales/double11`. */
export function bookLink(book) {
  return /^(sales|ledgers)\//.test(book) ? link(href(book.split("/")), book) : book;
}

/** @param {Relay} relay */
function resend({ name, set_aside_count }) {
  const path = `console/api/relays/${encodeURIComponent(name)}/resend`;
  const summary = t(
    "Send the events that the relay “{name}” has set aside again. Events: {count}. They arrive out of order.",
    { name, count: count(set_aside_count) },
  );
  openWrite({
    title: t("Resend the events of {name}", { name }),
    verb: t("Resend"),
    subject: path,
    plan: () => ({ summary, method: "POST", path }),
    then: () => t("The relay has been asked to resend them."),
  });
}

/** @param {Relay} relay */
export function relayCard(relay) {
  const { name, failing, set_aside, set_aside_count, is_resending } = relay;
  const undelivered = [
    ...failing.map((it) => ({ ...it, state: "failing" })),
    ...set_aside.map((it) => ({ ...it, state: "set_aside" })),
  ];
  const node = card(
    [`${t("Relay")} ${name}`, h("small", {}, t("All instances"))],
    may("admin") && set_aside_count > 0 && !is_resending && button(t("Resend"), () => resend(relay)),
    facts([
      [t("Lag"), duration(relay.lag_seconds)],
      [t("Books behind"), `${count(relay.books_behind)} / ${count(relay.books)}`],
      [t("Set aside"), count(set_aside_count)],
    ]),
    is_resending && hint(t("A resend has been requested. It needs a running copy of the relay.")),
    table(undelivered, [
      [t("Book"), ({ book }) => bookLink(book)],
      [t("State"), ({ state }) => pill(state), "short"],
      [t("Event"), ({ event }) => event],
      [t("Cause"), ({ cause }) => original(cause)],
    ]),
    set_aside_count > set_aside.length &&
      hint(t("Further rows: {count}", { count: count(set_aside_count - set_aside.length) })),
  );
  node.dataset.key = name;
  return node;
}
