// The panel that answers a selection or a wave. There is one answer at a time.

import { holdPage } from "./camera.js";
import { all, byId } from "./dom.js";
import { canvas } from "./picture.js";

export const answer = byId("answer", HTMLElement);
const details = byId("details", HTMLElement);
const hint = [...details.childNodes];

/** Takes the marks off the picture. Controls that show a selection listen for the event. */
export function clear() {
  holdPage();
  // The focus would be lost with the panel's buttons.
  if (answer.contains(document.activeElement)) {
    all("[tabindex='0']", canvas)[0]?.focus({ preventScroll: true });
  }
  for (const element of all("[data-state]")) delete element.dataset.state;
  for (const element of all("[aria-current]")) element.ariaCurrent = null;
  details.replaceChildren(...hint);
  delete answer.dataset.kind;
  answer.dispatchEvent(new Event("clear"));
}

/**
 * Replaces the answer. Mark the picture afterwards.
 * @param {string} kind Picks the entries of the legend.
 * @param {Node[]} nodes
 */
export function show(kind, nodes) {
  clear();
  answer.dataset.kind = kind;
  details.replaceChildren(...nodes);
  details.scrollTop = 0;
}

byId("clear", HTMLElement).addEventListener("click", clear);
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") clear();
});
