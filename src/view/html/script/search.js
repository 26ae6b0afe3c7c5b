// Finds a vertex by its name or its label.

import { answer, clear } from "./answer.js";
import { reveal } from "./camera.js";
import { all, byId, number } from "./dom.js";
import { cards } from "./picture.js";
import { select } from "./selection.js";

const query = byId("search", HTMLInputElement);
const found = byId("found", HTMLElement);
let shownMatch = -1;

/** The cards that match: first the one of that name, then by a part of the name, then by label. */
function matches() {
  const wanted = query.value.trim().toLowerCase();
  /** @param {HTMLElement} card */
  const rank = (card) => {
    const name = card.dataset.name?.toLowerCase() ?? "";
    const label = card.querySelector(".label")?.textContent?.toLowerCase() ?? "";
    return [name === wanted, name.includes(wanted), label.includes(wanted)].indexOf(true);
  };
  if (!wanted) return [];
  return cards.filter((card) => rank(card) >= 0).sort((a, b) => rank(a) - rank(b));
}

/** @param {number} position Goes round at both ends. */
function showMatch(position) {
  const hits = matches();
  const index = (position + hits.length) % hits.length;
  const card = hits[index];
  if (!card) {
    clear();
    found.textContent = query.value.trim() ? "no match" : "";
    return;
  }
  for (const name of all(".name", card)) select(name);
  for (const hit of hits) hit.dataset.state = "found";
  shownMatch = index;
  found.textContent = `${number(index + 1)} of ${number(hits.length)}`;
  reveal(card);
}

answer.addEventListener("clear", () => {
  shownMatch = -1;
  found.textContent = "";
});
query.addEventListener("input", () => showMatch(0));
query.addEventListener("keydown", (event) => {
  if (event.key === "Enter") showMatch(shownMatch + (event.shiftKey ? -1 : 1));
});
