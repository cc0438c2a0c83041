// The inputs of a dialog. Each checks its own value, so that its complaint is in the language of the page.

import { parseJson } from "../api/json.js";
import { t } from "../text/language.js";
import { decimal, parseDecimal } from "../text/numbers.js";
import { LOCAL_ZONE, localInput } from "../text/time.js";
import { h } from "./dom.js";
import { Refusal } from "./failure.js";
import { button } from "./parts.js";

/** @import { Metadata } from "../api/types.js" */
/** @import { Attributes } from "./dom.js" */
/**
 * @template T
 * @typedef {{node: HTMLElement, control: HTMLElement, label: string, read: () => T}} Field
 */

/**
 * @template T
 * @param {string} label
 * @param {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} control
 * @param {string | undefined} help
 * @param {(text: string, refuse: (reason: string) => Refusal) => T} parse Not called for an empty input.
 * @returns {Field<T | null>}
 */
function field(label, control, help, parse) {
  const refuse = (/** @type {string} */ reason) => new Refusal(t("{label}: {reason}", { label, reason }), control);
  const read = () => {
    // A date that is only partly typed has no value, but must not count as cleared.
    if (control.validity.badInput) {
      throw refuse(t("this is incomplete."));
    }
    return control.value.trim() ? parse(control.value.trim(), refuse) : null;
  };
  return { node: h("label", {}, h("span", {}, label), control, help && h("small", {}, help)), control, label, read };
}

/**
 * @param {string} name
 * @param {Attributes} attributes
 */
function input(name, attributes) {
  return h("input", { name, autocomplete: "off", spellcheck: "false", ...attributes });
}

/**
 * @template T
 * @param {Field<T | null>} optional
 * @returns {Field<T>}
 */
export function required(optional) {
  const { label, control } = optional;
  control.ariaRequired = "true";
  const read = () => {
    const value = optional.read();
    if (value === null) {
      throw new Refusal(t("{label}: {reason}", { label, reason: t("this is required.") }), control);
    }
    return value;
  };
  return { ...optional, read };
}

/**
 * @param {string} name
 * @param {string} label
 * @param {{value?: string, help?: string, type?: string, check?: (text: string) => string | false}} [options]
 *   `check` returns the reason why a text is refused.
 */
export function textField(name, label, { value, help, type, check } = {}) {
  return field(label, input(name, { value, type }), help, (text, refuse) => {
    const reason = check?.(text);
    if (reason) {
      throw refuse(reason);
    }
    return text;
  });
}

/**
 * A number with up to `scale` decimals, read as a whole number of minor units.
 * @param {string} name
 * @param {string} label
 * @param {{value?: number | null, help?: string, scale?: number, min?: number, max?: number}} [options]
 */
export function numberField(name, label, { value = null, help, scale = 0, min = -Infinity, max = Infinity } = {}) {
  // The number pad of a phone has no minus sign.
  const control = input(name, { value: value === null ? "" : decimal(value, scale), inputmode: min >= 0 && "decimal" });
  return field(label, control, help, (text, refuse) => {
    const number = parseDecimal(text, scale);
    if (number === undefined) {
      throw refuse(scale ? t("enter a number with at most {scale} decimals.", { scale }) : t("enter a whole number."));
    }
    if (number < min) {
      throw refuse(t("enter at least {min}.", { min: decimal(min, scale) }));
    }
    if (number > max) {
      throw refuse(t("enter at most {max}.", { max: decimal(max, scale) }));
    }
    return number;
  });
}

/**
 * @param {string} name
 * @param {string} label
 * @param {{value?: string | null, help?: string}} [options]
 */
export function timeField(name, label, { value, help } = {}) {
  const control = input(name, {
    type: "datetime-local",
    step: 1,
    max: "9999-12-30T00:00",
    value: value && localInput(value),
  });
  const untouched = control.value;
  return field(`${label} (${LOCAL_ZONE})`, control, help, (text, refuse) => {
    // The input shows no milliseconds, so an untouched one keeps the exact time.
    if (value && text === untouched) {
      return value;
    }
    const time = new Date(text);
    if (Number.isNaN(time.getTime()) || !localInput(time.toISOString()).startsWith(text)) {
      throw refuse(t("this time does not exist in your time zone."));
    }
    return time.toISOString().replace(".000Z", "Z");
  });
}

/**
 * @param {string} name
 * @param {string} label
 * @param {[value: string, text: string][]} choices
 * @param {string | null} [value]
 */
export function choiceField(name, label, choices, value) {
  const options = choices.map(([choice, text]) => h("option", { value: choice }, text));
  return field(label, h("select", { name, value: value ?? choices[0]?.[0] }, options), undefined, (text) => text);
}

/**
 * @param {string} name
 * @param {string} label
 * @returns {Field<boolean>}
 */
export function checkField(name, label) {
  const control = input(name, { type: "checkbox" });
  return { node: h("label", { class: "check" }, control, label), control, label, read: () => control.checked };
}

/**
 * @param {string} name
 * @param {string} label
 */
export function linesField(name, label) {
  const control = h("textarea", { name, rows: 5, spellcheck: "false" });
  return field(label, control, t("One on each line."), (text) =>
    text
      .split("\n")
      .map((line) => line.trim())
      .filter(Boolean),
  );
}

/** @param {Metadata} [value] */
export function metadataField(value) {
  const control = h("textarea", {
    name: "metadata",
    rows: 3,
    spellcheck: "false",
    value: value && JSON.stringify(value),
  });
  return field(t("Metadata"), control, t("A JSON object, or nothing."), (text, refuse) => {
    try {
      if (text.startsWith("{")) {
        return /** @type {Metadata} */ (parseJson(text));
      }
    } catch {
      // Refused below, like any other text that is not an object.
    }
    throw refuse(t("enter a JSON object."));
  });
}

/**
 * A list to which the operator adds rows of inputs.
 * @template T
 * @param {{label: string, addLabel: string, help: string, values: T[]}} options
 * @param {(value?: T) => {fields: Field<unknown>[], read: () => T}} makeRow
 * @returns {Field<T[]>}
 */
export function rowsField({ label, addLabel, help, values }, makeRow) {
  /** @type {Set<() => T>} */
  const readers = new Set();
  const announceChange = () => node.dispatchEvent(new Event("input", { bubbles: true }));
  const addRow = (/** @type {T | undefined} */ value) => {
    const { fields, read } = makeRow(value);
    const remove = () => {
      readers.delete(read);
      row.remove();
      add.focus();
      announceChange();
    };
    const row = h(
      "div",
      { class: "row" },
      fields.map((it) => it.node),
      button(t("Remove"), remove, "quiet"),
    );
    readers.add(read);
    add.before(row);
    return fields[0]?.control;
  };
  const add = button(addLabel, () => {
    addRow(undefined)?.focus();
    announceChange();
  });
  const node = h("fieldset", {}, h("legend", {}, label), h("small", {}, help), add);
  values.forEach(addRow);
  return { node, control: add, label, read: () => [...readers].map((read) => read()) };
}

/**
 * @template {Record<string, Field<unknown>>} Fields
 * @param {Fields} fields
 */
export function readFields(fields) {
  const values = Object.fromEntries(Object.entries(fields).map(([name, { read }]) => [name, read()]));
  return /** @type {{[Name in keyof Fields]: ReturnType<Fields[Name]["read"]>}} */ (values);
}

/** @param {Record<string, Field<unknown>> | (Field<unknown> | false)[]} fields */
export function fieldGrid(fields) {
  return h(
    "div",
    { class: "fields" },
    Object.values(fields).map((it) => it && it.node),
  );
}
