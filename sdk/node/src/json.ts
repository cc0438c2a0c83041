// JSON that keeps the digits of every number. Node 20 shows neither a reviver nor a replacer the
// text of a number, so the rare number that a double would change is passed through as a marked string.

import { randomUUID } from "node:crypto";

export type JsonValue = null | boolean | string | number | bigint | ExactNumber | JsonValue[] | JsonObject;
export type JsonObject = { [key: string]: JsonValue };

const NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$/;
const INTEGER = /^(?:0|-?[1-9]\d*)$/;
/** A match inside a string only costs time. */
const MAY_BE_INEXACT = /[:,[]\s*(?:-?\d{16,}|-?\d+[.eE][\d.eE+-]*|-0)\s*[,}\]]/;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
/** It is random and never leaves the process, so no user's text can contain it. */
const MARK = randomUUID();
const MARKED = new RegExp(`"${MARK}([^"]*)"`, "g");

/** A JSON number whose digits a `number` would change, such as `0.10`. */
export class ExactNumber {
  constructor(readonly text: string) {
    if (typeof text !== "string" || !NUMBER.test(text)) throw new SyntaxError(`${text} is not a JSON number`);
    Object.freeze(this);
  }

  /** The nearest `number`. */
  valueOf(): number {
    return Number(this.text);
  }

  toString(): string {
    return this.text;
  }

  /** `JSON.stringify` can keep the digits only in a string. `stringifyJson` writes a number. */
  toJSON(): string {
    return this.text;
  }
}

/** Like `JSON.parse`, but an unsafe integer is a `bigint`, and any other inexact number an `ExactNumber`. */
export function parseJson(text: string): JsonValue {
  if (/^\s*[[{]/.test(text) && !MAY_BE_INEXACT.test(text)) return JSON.parse(text) as JsonValue;
  // The search for tokens takes linear time only in valid JSON.
  const rounded = JSON.parse(text) as JsonValue;
  const marked = text.replace(STRING_OR_NUMBER, (token) =>
    token.startsWith('"') || fitsNumber(token) ? token : `"${MARK}${token}"`,
  );
  return marked.length === text.length ? rounded : (JSON.parse(marked, unmark) as JsonValue);
}

function fitsNumber(token: string): boolean {
  const number = Number(token);
  return INTEGER.test(token) ? Number.isSafeInteger(number) : String(number) === token;
}

function unmark(_key: string, value: unknown): unknown {
  if (typeof value !== "string" || !value.startsWith(MARK)) return value;
  const token = value.slice(MARK.length);
  return INTEGER.test(token) ? BigInt(token) : new ExactNumber(token);
}

/** Like `JSON.stringify`, but writes a `bigint` or an `ExactNumber` as a number, and refuses `NaN`. */
export function stringifyJson(value: unknown): string {
  return isPlain(value, 0) ? JSON.stringify(value) : JSON.stringify(value, mark).replace(MARKED, "$1");
}

/** The limit on depth leaves a circular value to `JSON.stringify`, which reports it. */
function isPlain(value: unknown, depth: number): boolean {
  if (typeof value === "number") return Number.isFinite(value);
  if (typeof value !== "object" || value === null) return typeof value !== "bigint";
  if (depth > 32 || "toJSON" in value) return false;
  return Object.values(value).every((inner) => isPlain(inner, depth + 1));
}

function mark(this: Record<string, unknown>, key: string, value: unknown): unknown {
  // `value` is the result of `toJSON`, which some applications also define for bigint.
  const original = this[key];
  if (typeof original === "bigint" || original instanceof ExactNumber) return MARK + original.toString();
  if (typeof value === "bigint") return MARK + value.toString();
  // Both would be written as null, which clears a limit or an end time.
  if (typeof value === "number" && !Number.isFinite(value)) throw new TypeError(`${key} is ${value}`);
  if (original instanceof Date && value === null) throw new TypeError(`${key} is an invalid date`);
  return value;
}
