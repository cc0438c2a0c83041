// The paths of requests. They are relative, so the console also works below a proxy's prefix.

import { Problem } from "./problem.js";

/** @import { Book } from "./types.js" */
/** @typedef {Record<string, string | number | boolean | null | undefined>} Query */

/**
 * @param {Book} book
 * @param {string[]} parts
 */
export function pathOf({ family, name }, ...parts) {
  const segments = [family, name, ...parts];
  // A browser would remove such a segment, and so ask for another record.
  const dots = segments.find((segment) => segment === "." || segment === "..");
  if (dots) {
    throw new Problem(404, { code: "not_found", id: dots });
  }
  return `v1/${segments.map(encodeURIComponent).join("/")}`;
}

/**
 * Leaves out the parameters that have no value.
 * @param {string} path
 * @param {Query} query
 */
export function withQuery(path, query) {
  const pairs = Object.entries(query).filter(([, value]) => value || value === 0);
  const text = pairs.map(([name, value]) => `${name}=${encodeURIComponent(String(value))}`).join("&");
  return text ? `${path}?${text}` : path;
}

/** An id for a new write. Ids sort by time, so lists by id show them in order. */
export function newId() {
  const random = Array.from(crypto.getRandomValues(new Uint8Array(6)), (byte) => byte.toString(16).padStart(2, "0"));
  return `console-${new Date().toISOString().replace(/\D/g, "").slice(0, 14)}-${random.join("")}`;
}
