// The parts of the picture, and the sets of subtasks that the runtime has computed for them.

import { all, byId } from "./dom.js";

/**
 * @typedef {[number, number, number, number]} Block
 *   Subtasks: the first vertex, the vertex after the last, and the range that each of them has.
 * @typedef {[number, number][][]} Ranges The same for each vertex.
 * @typedef {object} Step A wave, or several.
 * @property {number} first
 * @property {number} last
 * @property {Block[]} started
 * @property {[number, number, number][]} released Edges, each with a range of its producers.
 * @property {number} slots The most that are in use.
 * @property {Block[][]} held What is in each of the first slots.
 * @typedef {{ failed: [number, number] | null, restarted: Block[] | null }} Failure
 * @typedef {{ element: HTMLElement, vertex: number, start: number, end: number }} Cell
 */

/** @type {{ restarts: Block[][], steps: Step[], slotLimit: number | null, failures: Failure[] }} */
export const data = JSON.parse(byId("data", HTMLScriptElement).text);
export const canvas = byId("canvas", HTMLElement);
export const cards = all(".vertex");
export const edgeLines = all(".edge", canvas);
export const edgeLabels = all(".routing", canvas).sort(
  (a, b) => Number(a.dataset.edge) - Number(b.dataset.edge),
);

const everySubtask = rangesOf(data.steps.flatMap(({ started }) => started));

/** @type {Cell[]} */
export const cells = cards.flatMap((card, vertex) =>
  all(".cell", card).map((element) => {
    // An undecided vertex has one cell, for the subtasks that the waves give it.
    const { start, end = Math.max(1, countOf([everySubtask[vertex] ?? []])) } = element.dataset;
    return { element, vertex, start: Number(start), end: Number(end) };
  }),
);

/**
 * @param {Block[]} blocks
 * @returns {Ranges}
 */
export function rangesOf(blocks) {
  /** @type {Ranges} */
  const ranges = cards.map(() => []);
  for (const [first, after, start, end] of blocks) {
    for (const own of ranges.slice(first, after)) own.push([start, end]);
  }
  return ranges;
}

/** @param {Ranges} ranges */
export function countOf(ranges) {
  return ranges.flat().reduce((sum, [start, end]) => sum + end - start, 0);
}

/**
 * How many of a cell's subtasks are in the ranges.
 * @param {Cell} cell
 * @param {Ranges} ranges
 */
export function covered(cell, ranges) {
  let count = 0;
  for (const [start, end] of ranges[cell.vertex] ?? []) {
    count += Math.max(0, Math.min(end, cell.end) - Math.max(start, cell.start));
  }
  return count;
}

/** @param {number} vertex */
export function vertexName(vertex) {
  return cards[vertex]?.dataset.name ?? "";
}

/**
 * @param {number} vertex
 * @param {number} start
 * @param {number} end
 */
export function runName(vertex, start, end) {
  return `${vertexName(vertex)}[${end - start === 1 ? start : `${start}..${end}`}]`;
}

/** @param {Ranges} ranges */
export function runNames(ranges) {
  return ranges.flatMap((own, vertex) => own.map(([start, end]) => runName(vertex, start, end)));
}
