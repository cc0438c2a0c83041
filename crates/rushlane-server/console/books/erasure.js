// Erasing a person from a book, and watching that finish.

import { newId, pathOf } from "../api/paths.js";
import { t } from "../text/language.js";
import { count } from "../text/numbers.js";
import { hrefIn } from "../ui/address.js";
import { Refusal } from "../ui/failure.js";
import { checkField } from "../ui/fields.js";
import { card, facts, link, pill, time } from "../ui/parts.js";
import { openWrite } from "../ui/write.js";

/** @import { Book, Erasure } from "../api/types.js" */
/** @import { BookVisit } from "./frame.js" */

/**
 * @param {Book} book
 * @param {{user: string} | {account: string}} person
 * @param {{title: string, summary: string}} words
 */
export function erase(book, person, { title, summary }) {
  const agreement = checkField("agreed", t("I understand that this cannot be undone."));
  openWrite({
    title,
    verb: t("Erase"),
    isDangerous: true,
    body: agreement.node,
    subject: `erase ${pathOf(book)} ${JSON.stringify(person)}`,
    plan: () => ({ summary, method: "PUT", path: pathOf(book, "erasures", newId()), body: person }),
    check: () => {
      if (!agreement.read()) {
        throw new Refusal(t("Tick the box to go on."), agreement.control);
      }
    },
    then: ({ body }, dialog) => {
      dialog.leadTo(hrefIn(book, "erasures", body.id));
      return t("The erasure has started.");
    },
  });
}

/** @param {BookVisit} visit */
export async function erasureView({ book, id, read }) {
  /** @type {Erasure} */
  const erasure = await read(["erasures", id]);
  return card(
    `${t("Erasure")} ${id}`,
    null,
    facts([
      [t("State"), pill(erasure.state)],
      [book.family === "sales" ? t("Claims") : t("Transfers"), count(erasure.count)],
      [
        t("New name of the account"),
        erasure.account && link(hrefIn(book, "accounts", erasure.account), erasure.account),
      ],
      [t("Started"), time(erasure.created_at)],
      [t("Finished"), time(erasure.finished_at)],
    ]),
  );
}
