// Selects a subtask, a region, a vertex, an edge or a failure.

import { clear, show } from "./answer.js";
import { uncover } from "./camera.js";
import { all, byId, headed, list, make } from "./dom.js";
import { cards, edgeLabels, edgeLines } from "./picture.js";
import { lastFailureOf, showFailure, showWhatIf } from "./restarts.js";

/**
 * The heading and the facts of a part of the picture, and then the whole label of its vertex.
 * @param {HTMLElement} target
 */
export function describe(target) {
  const labels = all(".label", target.closest(".vertex") ?? target);
  return [
    make("h2", target.ariaLabel ?? ""),
    ...target.title.split("\n").map((fact) => make("p", fact)),
    ...labels.map((label) => make("pre", label.textContent ?? "")),
  ];
}

/**
 * A button in the answer that selects a part of the picture.
 * @param {string} text
 * @param {HTMLElement | undefined} target
 */
function link(text, target) {
  const button = make("button", text);
  button.addEventListener("click", () => {
    if (!target) return;
    select(target);
    target.focus({ preventScroll: true });
    uncover(target);
  });
  return button;
}

/** @param {HTMLElement} target The name on a card. */
function showVertex(target) {
  const vertex = String(cards.findIndex((card) => card.contains(target)));
  /** @param {"from" | "to"} end */
  const edges = (end) =>
    edgeLabels
      .filter((edge) => edge.dataset[end] === vertex)
      .map((edge) => link(`${edge.ariaLabel}: ${edge.dataset.routing}`, edge));
  show("part", [
    ...describe(target),
    ...headed("Inputs", list("inputs", edges("to"), "lines")),
    ...headed("Outputs", list("outputs", edges("from"), "lines")),
  ]);
}

/** @param {HTMLElement} target The label of an edge. */
function showEdge(target) {
  const { edge, from, to } = target.dataset;
  const names = [from, to].flatMap((end) => all(".name", cards[Number(end)] ?? target));
  const ends = names.map((name) => link(name.textContent ?? "", name));
  show("part", [...describe(target), ...headed("Ends", list("ends", ends, "lines"))]);
  const line = edgeLines[Number(edge)];
  if (line) line.dataset.state = "selected";
}

/** @param {HTMLElement} target A button in the picture. */
export function select(target) {
  if (target.matches(".name")) showVertex(target);
  else if (target.matches(".routing")) showEdge(target);
  else if (!showFailure(lastFailureOf(target), describe)) showWhatIf(target, describe(target));
  target.ariaCurrent = "true";
}

/**
 * The button that a click means: a card stands for its name, and a line for its label.
 * @param {Element} clicked
 */
function meant(clicked) {
  const card = clicked.closest(".vertex");
  const label = edgeLabels[edgeLines.findIndex((line) => line.parentElement?.contains(clicked))];
  return clicked.closest("button") ?? (card ? all(".name", card)[0] : label);
}

byId("viewport", HTMLElement).addEventListener("click", (event) => {
  const target = event.target instanceof Element ? meant(event.target) : undefined;
  if (!target) return clear();
  select(target);
  uncover(target);
});

for (const button of all("[data-failure]")) {
  button.addEventListener("click", () => {
    const cell = showFailure(Number(button.dataset.failure), describe);
    byId("graph", HTMLElement).scrollIntoView();
    cell?.focus({ preventScroll: true });
    if (cell) uncover(cell);
  });
}
