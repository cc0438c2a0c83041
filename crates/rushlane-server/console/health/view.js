// The health of this instance, of the store and of the relays.

import { call } from "../api/client.js";
import { t } from "../text/language.js";
import { count, rounded } from "../text/numbers.js";
import { h } from "../ui/dom.js";
import { card, facts, hint, original, pill, time, warning } from "../ui/parts.js";
import { table } from "../ui/table.js";
import { bookLink, relayCard } from "./relays.js";

/** @import { Visit } from "../app/visit.js" */
/** @import { Relay } from "./relays.js" */
/**
 * @typedef {{id: string, version: string, started_at: string, open_books: number, queue_depth: number,
 *   checkpoint_lag_seconds: number, expiry_lag_seconds: number, faults: {book: string, kind: string, cause: string}[]}} Instance
 */
/** @typedef {{instance: Instance, store: {books_behind: number, entries_behind: number} | null, relays: Relay[] | null}} Health */

/** @param {Instance} instance */
function instanceCard(instance) {
  const seconds = (/** @type {number} */ value) => t("{seconds} s", { seconds: rounded(value) });
  const faults = table(instance.faults, [
    [t("Book"), ({ book }) => bookLink(book)],
    [t("Fault"), ({ kind }) => pill(kind), "short"],
    [t("Cause"), ({ cause }) => original(cause)],
  ]);
  return card(
    [t("Server"), h("small", {}, t("This instance"))],
    null,
    facts([
      [t("Checkpoint lag"), seconds(instance.checkpoint_lag_seconds)],
      [t("Expiry lag"), seconds(instance.expiry_lag_seconds)],
      [t("Queued requests"), rounded(instance.queue_depth)],
      [t("Open books"), count(instance.open_books)],
      [t("Id"), instance.id],
      [t("Version"), instance.version],
      [t("Started"), time(instance.started_at)],
    ]),
    faults || hint(t("This instance has met no fault.")),
    hint(t("Behind a load balancer, each refresh may come from another instance.")),
  );
}

/** @param {Visit} visit */
export async function healthView({ signal }) {
  /** @type {Health} */
  const { instance, store, relays } = await call("console/api/health", { signal });
  const unknown = () => warning(t("The store did not answer in time."));
  const backlog =
    store &&
    facts([
      [t("Books behind"), count(store.books_behind)],
      [t("Entries not yet copied"), count(store.entries_behind)],
    ]);
  return [
    h("h1", { tabindex: -1 }, t("Health")),
    instanceCard(instance),
    card([t("Checkpoint"), h("small", {}, t("All instances"))], null, backlog ?? unknown()),
    relays?.length
      ? relays.map(relayCard)
      : card(
          [t("Relays"), h("small", {}, t("All instances"))],
          null,
          relays ? hint(t("No relay has run on this store.")) : unknown(),
        ),
  ];
}
