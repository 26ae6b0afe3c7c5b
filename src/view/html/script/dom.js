// Finds and makes elements. Text only ever goes in as text nodes.

/**
 * @template {Element} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
export function byId(id, type) {
  const element = document.getElementById(id);
  if (element instanceof type) return element;
  throw new Error(`the page has no #${id}`);
}

/**
 * @param {string} selector
 * @param {ParentNode} parent
 * @returns {HTMLElement[]}
 */
export function all(selector, parent = document) {
  return Array.from(parent.querySelectorAll(selector));
}

/**
 * @param {string} tag
 * @param {...(string | Node)} children
 */
export function make(tag, ...children) {
  const element = document.createElement(tag);
  element.append(...children);
  return element;
}

/**
 * @param {string} id
 * @param {(string | Node)[]} items
 * @param {"chips" | "lines"} className
 */
export function list(id, items, className = "chips") {
  const element = Object.assign(make("ul"), { id, className });
  for (const item of items) element.append(make("li", item));
  return element;
}

/**
 * A list under its heading, or nothing if it is empty.
 * @param {string} heading
 * @param {HTMLElement} items
 */
export function headed(heading, items) {
  return items.hasChildNodes() ? [make("h3", heading), items] : [];
}

/** @param {number} count */
export function number(count) {
  return count.toLocaleString("en");
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}
