// The page that asks for an API key.

import { call } from "../api/client.js";
import { may, setSecret } from "../api/session.js";
import { t } from "../text/language.js";
import { requestRestart } from "../ui/address.js";
import { fill, h } from "../ui/dom.js";
import { Refusal, failure } from "../ui/failure.js";
import { required, textField } from "../ui/fields.js";
import { hint } from "../ui/parts.js";

export function signInPage() {
  const check = (/** @type {string} */ text) =>
    !/^[!-~]+$/.test(text) && t("a key has only ASCII characters and no spaces.");
  const secret = required(textField("key", t("API key"), { type: "password", check }));
  const message = h("div", { class: "message", role: "alert" });
  const onsubmit = async (/** @type {Event} */ event) => {
    event.preventDefault();
    try {
      const key = secret.read();
      if (!may("read", await call("v1/key", { key }))) {
        throw new Refusal(t("The console needs a key with the scope read."));
      }
      setSecret(key);
      requestRestart();
    } catch (error) {
      fill(message, failure(error));
    }
  };
  return h(
    "form",
    { class: "card sign-in", "data-frozen": true, "data-key": "sign-in", novalidate: true, onsubmit },
    h("h1", {}, t("Sign in")),
    hint(t("The console needs a key with the scope read."), " ", t("It is forgotten when this tab closes.")),
    secret.node,
    message,
    h("button", { class: "primary" }, t("Sign in")),
  );
}
