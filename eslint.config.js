import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target/", "sdk/node/"] },
  js.configs.recommended,
  { files: ["crates/rushlane-server/console/**"], languageOptions: { globals: globals.browser } },
  { ignores: ["crates/rushlane-server/console/**"], languageOptions: { globals: globals.node } },
  // Some functions of the browser tests run in the page.
  { files: ["crates/rushlane-cli/tests/browser/**"], languageOptions: { globals: globals.browser } },
  {
    rules: {
      eqeqeq: "error",
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property, message: "Users' text must stay text." })),
      ],
    },
  },
];
