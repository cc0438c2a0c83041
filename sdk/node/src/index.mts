// Both module systems share one copy of the code, so that `instanceof` works across them.
export * from "./index.js";
