// Updates the page in place. What has not changed is not touched, so it keeps the focus, the selection
// and whatever has been typed.

import { nodesOf } from "./dom.js";

/** @import { Child } from "./dom.js" */

const HANDLERS = /** @type {const} */ (["onclick", "onsubmit", "onchange"]);

/**
 * Makes the children of `parent` look like `children`. An element with `data-frozen` stays as it is. One
 * whose `data-key` differs is replaced, so that the focus never moves to another record's button.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function patch(parent, ...children) {
  const [present, wanted] = [[...parent.childNodes], nodesOf(children)];
  present.slice(wanted.length).forEach((node) => node.remove());
  wanted.forEach((node, index) => {
    const old = present[index];
    if (!old) {
      parent.append(node);
    } else if (old instanceof Text && node instanceof Text) {
      if (old.data !== node.data) {
        old.data = node.data;
      }
    } else if (old instanceof Element && node instanceof Element && identityOf(old) === identityOf(node)) {
      patchElement(old, node);
    } else {
      old.replaceWith(node);
    }
  });
}

/** @param {Element} element */
function identityOf(element) {
  return `${element.tagName} ${element.getAttribute("data-key")}`;
}

/**
 * @param {Element} old
 * @param {Element} node
 */
function patchElement(old, node) {
  if (old.hasAttribute("data-frozen")) {
    return;
  }
  const value = node.getAttribute("data-value");
  const hasNewValue = value !== old.getAttribute("data-value");
  // The reader opens and closes a `details` element.
  const names = new Set([...old.getAttributeNames(), ...node.getAttributeNames()].filter((name) => name !== "open"));
  for (const name of names) {
    const wanted = node.getAttribute(name);
    if (wanted === null) {
      old.removeAttribute(name);
    } else if (wanted !== old.getAttribute(name)) {
      old.setAttribute(name, wanted);
    }
  }
  if (old instanceof HTMLElement && node instanceof HTMLElement) {
    Object.assign(old, Object.fromEntries(HANDLERS.map((name) => [name, node[name]])));
  }
  patch(old, [...node.childNodes]);
  if (hasNewValue) {
    Object.assign(old, { value });
  }
}
