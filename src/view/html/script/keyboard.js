// Moves the focus within the graph, which is one tab stop so that Tab never passes thousands of parts.

import { middle, uncover } from "./camera.js";
import { all } from "./dom.js";
import { canvas } from "./picture.js";

const targets = all("button", canvas);

/**
 * The nearest target above (-1) or below (1).
 * @param {HTMLElement} from
 * @param {number} direction
 */
function nearest(from, direction) {
  const origin = middle(from);
  let best = { target: from, distance: Infinity };
  for (const target of targets) {
    const { x, y } = middle(target);
    const ahead = (y - origin.y) * direction;
    const distance = ahead + Math.abs(x - origin.x);
    if (ahead > 1 && distance < best.distance) best = { target, distance };
  }
  return best.target;
}

/** @type {Record<string, (from: HTMLElement) => HTMLElement | undefined>} */
const moves = {
  ArrowLeft: (from) => targets[targets.indexOf(from) - 1],
  ArrowRight: (from) => targets[targets.indexOf(from) + 1],
  ArrowUp: (from) => nearest(from, -1),
  ArrowDown: (from) => nearest(from, 1),
  Home: () => targets[0],
  End: () => targets.at(-1),
};

let tabStop = targets[0];
for (const target of targets) {
  target.tabIndex = target === tabStop ? 0 : -1;
  target.addEventListener("focus", () => {
    if (tabStop) tabStop.tabIndex = -1;
    tabStop = target;
    target.tabIndex = 0;
  });
  target.addEventListener("keydown", (event) => {
    const move = moves[event.key];
    if (!move || event.altKey || event.metaKey) return;
    event.preventDefault();
    const next = move(target);
    next?.focus({ preventScroll: true });
    if (next) uncover(next);
  });
}
