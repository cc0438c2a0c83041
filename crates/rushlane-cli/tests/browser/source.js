// Checks of the console's source that need no browser.

import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { isSame } from "../../../rushlane-server/console/api/json.js";
import { CHINESE } from "../../../rushlane-server/console/text/chinese.js";
import { csvFile } from "../../../rushlane-server/console/text/csv.js";

const FOLDER = fileURLToPath(new URL("../../../rushlane-server/console", import.meta.url));
const names = readdirSync(FOLDER, { recursive: true }).filter((name) => name.endsWith(".js"));
const sources = new Map(names.map((name) => [name, readFileSync(join(FOLDER, name), "utf8")]));

test("every translation is used, and has the placeholders of its phrase", () => {
  const code = [...sources].filter(([name]) => !name.endsWith("chinese.js")).join("\n");
  const placeholders = (text) => text.match(/\{\w+\}/g)?.sort();
  for (const [phrase, chinese] of Object.entries(CHINESE)) {
    assert.ok(code.includes(`"${phrase}"`), `unused: ${phrase}`);
    assert.deepEqual(placeholders(chinese), placeholders(phrase), phrase);
  }
});

test("every module is imported, and none imports itself through others", () => {
  const reached = new Set();
  const visit = (name, chain) => {
    assert.ok(!chain.includes(name), [...chain, name].join(" -> "));
    if (!reached.has(name)) {
      reached.add(name);
      for (const [, path] of sources.get(name).matchAll(/^(?:import .*|\}) from "(.*)";$/gm)) {
        visit(join(dirname(name), path), [...chain, name]);
      }
    }
  };
  visit("main.js", []);
  assert.deepEqual(
    names.filter((name) => !reached.has(name)),
    [join("api", "types.js")],
  );
});

test("a CSV cell cannot become a formula or lose digits", async () => {
  const cases = [
    ["=1+1", "'=1+1"],
    ["+8613800000000", "'+8613800000000"],
    ["@SUM(A1)", "'@SUM(A1)"],
    ["a;-2", "a;'-2"],
    ["'quoted", "''quoted"],
    ["110101199003071234", "'110101199003071234"],
    ["007", "'007"],
    ["12E3", "'12E3"],
    ['a,"b"\nc', '"a,""b""\nc"'],
    ["order-1", "order-1"],
    [{ number: "-12.50" }, "-12.50"],
    [null, ""],
  ];
  for (const [cell, expected] of cases) {
    assert.equal(Buffer.from(await csvFile([[cell]]).arrayBuffer()).toString(), `\ufeff${expected}\r\n`);
  }
});

test("settings are compared by meaning", () => {
  assert.ok(isSame([{ by: "user", max: 1, period: undefined }], [{ max: 1, by: "user" }]));
  assert.ok(isSame(undefined, []));
  assert.ok(!isSame(0, null));
});
