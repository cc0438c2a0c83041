// The bar above every view: the sections, whether the page is live, the language and the key.

import { currentKey, may, reaches, setSecret } from "../api/session.js";
import { currentLanguage, sentences, switchLanguage, t } from "../text/language.js";
import { currentAddress, requestRestart } from "../ui/address.js";
import { byId, h } from "../ui/dom.js";
import { actions, button, tabs } from "../ui/parts.js";
import { patch } from "../ui/patch.js";
import { staleness } from "./freshness.js";

function sections() {
  const [current] = currentAddress().parts;
  /** @type {[name: string, label: string, isAllowed: boolean][]} */
  const all = [
    ["sales", t("Sales"), reaches("sales")],
    ["ledgers", t("Ledgers"), reaches("ledgers")],
    ["health", t("Health"), !currentKey()?.books],
  ];
  const allowed = all.filter(([, , isAllowed]) => isAllowed);
  return (
    may("read") &&
    tabs(
      t("Sections"),
      allowed.map(([name, label]) => [`#${name}`, label, name === current]),
    )
  );
}

function languageButton() {
  const [lang, label] = currentLanguage() === "en" ? ["zh-CN", "中文"] : ["en", "English"];
  const onclick = () => {
    switchLanguage();
    requestRestart();
  };
  return h("button", { type: "button", class: "quiet", lang, onclick }, label);
}

function signOut() {
  setSecret("");
  requestRestart();
}

export function drawTopBar() {
  const [stale, name] = [staleness(), currentKey()?.name];
  document.body.classList.toggle("stale", Boolean(stale));
  patch(
    byId("top"),
    h(
      "div",
      { class: "top-bar" },
      h(
        "a",
        { class: "brand", href: "#" },
        h("img", { src: "console/icon.svg", alt: "", width: 26, height: 26 }),
        "Rushlane",
      ),
      sections(),
      actions(
        h(
          "span",
          { id: "freshness", class: "legend", "data-tone": stale ? "failed" : "won" },
          stale ? t("Stale") : t("Live"),
        ),
        languageButton(),
        name && button(t("Sign out {name}", { name }), signOut, "quiet"),
      ),
    ),
    h("div", { id: "stale", role: "alert" }, stale && h("p", {}, sentences(t("This page is out of date."), ...stale))),
  );
}

addEventListener("stale", drawTopBar);
