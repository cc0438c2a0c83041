import assert from "node:assert/strict";
import { test } from "node:test";

import { ExactNumber, parseJson, stringifyJson } from "rushlane";

test("every number keeps its digits both ways", () => {
  const exact = (text) => [text, new ExactNumber(text)];
  const cases = [
    ["0", 0],
    ["0.1", 0.1],
    ["9007199254740991", 9007199254740991],
    ["9007199254740992", 9007199254740992n],
    ["-1234567890123456789012", -1234567890123456789012n],
    ...["0.10", "1.0", "1e3", "1E400", "-0", "0.12345678901234567890"].map(exact),
  ];
  for (const [token, value] of cases) {
    const texts = [token, `[${token}]`, `{"a":${token}}`, `[true,${token},null]`];
    assert.deepEqual(texts.map(parseJson), [value, [value], { a: value }, [true, value, null]]);
    assert.deepEqual(texts.map(parseJson).map(stringifyJson), texts);
    assert.deepEqual(parseJson(`{ "a" : ${token}\n}`), { a: value });
  }
});

test("text that looks like a number stays text", () => {
  const value = { 'k":1.50,': '\\":1234567890123456789,"$1', id: "1234567890123456789", n: 2n ** 64n };
  assert.deepEqual(parseJson(stringifyJson(value)), value);
});

test("__proto__ is an ordinary key", () => {
  const text = '{"__proto__":{"id":1234567890123456789}}';
  assert.equal(parseJson(text).id, undefined);
  assert.equal(stringifyJson(parseJson(text)), text);
});

test("a bigint stays a number when the application defines its toJSON", (t) => {
  BigInt.prototype.toJSON = function () {
    return this.toString();
  };
  t.after(() => delete BigInt.prototype.toJSON);
  assert.equal(stringifyJson({ amount: 5n }), '{"amount":5}');
});

test("what JSON cannot hold is refused", () => {
  const circular = {};
  circular.self = circular;
  for (const value of [NaN, Infinity, new Date("no date"), circular]) {
    assert.throws(() => stringifyJson({ value }), TypeError);
  }
  assert.throws(() => new ExactNumber('1,"admin":true'), SyntaxError);
  assert.throws(() => parseJson("[01.50]"), SyntaxError);
});
