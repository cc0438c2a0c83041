// The draws of a sale: publishing the entries, running a draw and downloading its winners.

import { newId, pathOf } from "../api/paths.js";
import { may } from "../api/session.js";
import { csvFile } from "../text/csv.js";
import { t } from "../text/language.js";
import { count } from "../text/numbers.js";
import { isPast } from "../text/time.js";
import { href } from "../ui/address.js";
import { downloadList } from "../ui/download.js";
import { required, textField } from "../ui/fields.js";
import { pager } from "../ui/lists.js";
import { button, card, facts, hint, link, pill, time } from "../ui/parts.js";
import { openWrite } from "../ui/write.js";

/** @import { Book, Claim, Draw, Page, Totals } from "../api/types.js" */
/** @import { SaleVisit } from "./frame.js" */

/**
 * @param {Book} book
 * @param {{source: string, available: number, firstSeed?: string}} draw
 */
function runDraw(book, { source, available, firstSeed }) {
  const seed = required(textField("seed", t("Seed"), { value: firstSeed, help: source }));
  const plan = () => ({
    summary: t(
      "Draw winners for the {count} available units of {name} with the seed “{seed}”. The seed can never be changed.",
      {
        count: count(available),
        name: book.name,
        seed: seed.read(),
      },
    ),
    method: "PUT",
    path: pathOf(book, "draws", newId()),
    body: { seed: seed.read() },
  });
  const then = () => t("The draw has started.");
  openWrite({
    title: t("Run a draw in {name}", book),
    verb: t("Run a draw"),
    body: seed.node,
    subject: pathOf(book, "draws"),
    plan,
    then,
  });
}

/**
 * The file's SHA-256 is the draw's `entries_sha256`.
 * @param {Book} book
 */
function downloadEntries(book) {
  downloadList({
    title: t("Entries of {name}", book),
    name: `${book.name}-entries.txt`,
    path: pathOf(book, "entries"),
    format: (ids) =>
      new Blob(
        ids.map((id) => `${id}\n`),
        { type: "text/plain" },
      ),
  });
}

/**
 * @param {Book} book
 * @param {string} draw
 */
function downloadWinners(book, draw) {
  const rowsOf = (/** @type {Claim} */ { id, user, state, items, expires_at }) =>
    items.map(({ sku, quantity, codes }) => [
      id,
      user,
      state,
      sku,
      { number: quantity },
      codes?.join("\n"),
      expires_at,
      draw,
    ]);
  downloadList({
    title: t("Winners of {id}", { id: draw }),
    name: `${book.name}-winners.csv`,
    path: pathOf(book, "claims"),
    query: { draw },
    format: (claims) =>
      csvFile([["id", "user", "state", "sku", "quantity", "codes", "expires_at", "draw"], ...claims.flatMap(rowsOf)]),
  });
}

/**
 * @param {Book} book
 * @param {Draw} draw
 */
function drawCard(book, { id, state, seed, entries, entries_sha256, winners, created_at }) {
  const controls = state === "done" && [
    link(href([book.family, book.name, "claims"], { draw: id }), t("Show the winners")),
    button(t("Download the winners"), () => downloadWinners(book, id)),
  ];
  return card(
    [`${t("Draw")} ${id}`, pill(state)],
    controls,
    facts([
      [t("Winners"), count(winners)],
      [t("Entries"), typeof entries === "number" && count(entries)],
      [t("Seed"), seed],
      [t("Started"), time(created_at)],
      [t("SHA-256 of the entries"), entries_sha256],
    ]),
  );
}

/** @param {SaleVisit} visit */
export async function drawView(visit) {
  const {
    book,
    sale: { draw: rule, ends_at },
  } = visit;
  if (!rule) {
    return hint(t("This sale has no draw."));
  }
  /** @type {[Page<Draw>, Totals]} */
  const [draws, { available }] = await Promise.all([visit.list(["draws"]), visit.read(["totals"])]);
  const hasEnded = Boolean(ends_at && isPast(ends_at));
  const mayRun = may("admin") && hasEnded && draws.data.every(({ state }) => state === "done");
  const controls = [
    button(t("Download the entries"), () => downloadEntries(book)),
    mayRun &&
      button(
        t("Run a draw"),
        () => runDraw(book, { source: rule.source, available, firstSeed: draws.data[0]?.seed }),
        "primary",
      ),
  ];
  return [
    card(
      t("Draw"),
      controls,
      facts([
        [t("Source of a draw's seed"), rule.source],
        [t("Entries close"), time(ends_at)],
        [t("Available"), count(available)],
      ]),
      hint(
        hasEnded
          ? t("Publish the entries before the seed is known. A further draw gives lapsed units to the next in rank.")
          : t("A draw can start once the entries have closed."),
      ),
    ),
    pager(visit, draws, t("No draw has been run.")),
    draws.data.map((draw) => drawCard(book, draw)),
  ];
}
