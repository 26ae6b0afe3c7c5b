// Shows what the page already holds. Restart sets and waves come from the runtime, as ranges.

/**
 * @typedef {[number, number, number, number]} Block
 *   Subtasks: the first vertex, the vertex after the last, and the range that each of them has.
 * @typedef {{ first: number, last: number, started: Block[], released: [number, number, number][] }} Step
 *   A wave, or several. A release is an edge and a range of its partitions.
 * @typedef {{ element: HTMLElement, vertex: number, start: number, end: number }} Cell
 */

/**
 * @template {Element} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
function byId(id, type) {
  const element = document.getElementById(id);
  if (element instanceof type) return element;
  throw new Error(`the page has no #${id}`);
}

/**
 * @param {string} selector
 * @param {ParentNode} parent
 * @returns {HTMLElement[]}
 */
function all(selector, parent = document) {
  return Array.from(parent.querySelectorAll(selector));
}

/** @type {{ restarts: Block[][], steps: Step[] }} */
const { restarts, steps } = JSON.parse(byId("data", HTMLScriptElement).text);
const viewport = byId("viewport", HTMLElement);
const canvas = byId("canvas", HTMLElement);
const details = byId("details", HTMLElement);
const slider = byId("wave", HTMLInputElement);
const hint = [...details.childNodes];
const vertices = all(".vertex");
const edges = all(".edge", canvas);
const targets = all("button", canvas);
/** @type {Cell[]} */
const cells = vertices.flatMap((card, vertex) =>
  all(".cell", card).map((element) => {
    const { start, end } = element.dataset;
    return { element, vertex, start: Number(start), end: Number(end ?? Infinity) };
  }),
);

/**
 * The ranges of each vertex.
 * @param {Block[]} blocks
 * @returns {[number, number][][]}
 */
function rangesByVertex(blocks) {
  /** @type {[number, number][][]} */
  const ranges = vertices.map(() => []);
  for (const [first, after, start, end] of blocks) {
    for (const own of ranges.slice(first, after)) own.push([start, end]);
  }
  return ranges;
}

/**
 * How many of a cell's subtasks are in the ranges.
 * @param {Cell} cell
 * @param {[number, number][][]} ranges
 */
function covered(cell, ranges) {
  let count = 0;
  for (const [start, end] of ranges[cell.vertex] ?? []) {
    count += Math.max(0, Math.min(end, cell.end) - Math.max(start, cell.start));
  }
  return count;
}

/**
 * @param {number} start
 * @param {number} end
 */
function rangeText(start, end) {
  return end - start === 1 ? `[${start}]` : `[${start}..${end}]`;
}

/** @param {[number, number][][]} ranges */
function runNames(ranges) {
  return ranges.flatMap((own, vertex) =>
    own.map(([start, end]) => `${vertices[vertex]?.dataset.name}${rangeText(start, end)}`),
  );
}

/**
 * @param {number} count
 * @param {string} noun
 */
function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * @param {string} tag
 * @param {...(string | Node)} children
 */
function make(tag, ...children) {
  const element = document.createElement(tag);
  element.append(...children);
  return element;
}

/**
 * @param {string} id
 * @param {string[]} items
 */
function list(id, items) {
  return Object.assign(make("ul", ...items.map((item) => make("li", item))), { id });
}

function clear() {
  for (const element of all("[data-state]")) delete element.dataset.state;
  for (const element of all("[aria-current]")) element.ariaCurrent = null;
  details.replaceChildren(...hint);
}

/** @param {HTMLElement} target A cell or a region. */
function showFailure(target) {
  const restart = restarts[Number(target.dataset.restart)];
  if (!restart) return;
  showStep(0);
  target.ariaCurrent = "true";
  const ranges = rangesByVertex(restart);
  for (const cell of cells) {
    const count = covered(cell, ranges);
    const isPart = count < cell.end - cell.start && cell.end !== Infinity;
    cell.element.dataset.state = count === 0 ? "spared" : isPart ? "part-restarts" : "restarts";
  }
  const subtasks = ranges.flat().reduce((sum, [start, end]) => sum + end - start, 0);
  const name = target.ariaLabel ?? "";
  details.replaceChildren(
    make("h2", name),
    ...all(".label", target.closest(".vertex") ?? target).map((label) => label.cloneNode(true)),
    ...target.title.split("\n").map((fact) => make("p", fact)),
    make("h3", `If ${target.dataset.fails} fails`),
    make("p", `It restarts ${counted(subtasks, "subtask")}:`),
    list("restart", runNames(ranges)),
  );
}

/** @param {Step | undefined} step */
function stepTitle(step) {
  const waves = steps.at(-1)?.last ?? 0;
  if (!step) return counted(waves, "wave");
  const { first, last } = step;
  return first === last ? `Wave ${first} of ${waves}` : `Waves ${first} to ${last} of ${waves}`;
}

/** @param {number} number Counted from 1; 0 shows the plain graph. */
function showStep(number) {
  clear();
  slider.valueAsNumber = number;
  const step = steps[number - 1];
  const title = stepTitle(step);
  slider.ariaValueText = title;
  byId("wave-title", HTMLElement).textContent = title;
  if (!step) return;

  const before = steps.slice(0, number - 1);
  const running = rangesByVertex(step.started);
  const finished = rangesByVertex(before.flatMap(({ started }) => started));
  for (const cell of cells) {
    const idle = covered(cell, finished) ? "finished" : "waiting";
    cell.element.dataset.state = covered(cell, running) ? "running" : idle;
  }
  const released = step.released.map(([index, start, end]) => {
    const edge = edges[index];
    if (edge) edge.dataset.state = "released";
    return `${edge?.dataset.name} ${rangeText(start, end)}`;
  });
  details.replaceChildren(
    make("h2", title),
    make("h3", "Starts"),
    list("started", runNames(running)),
  );
  if (released.length > 0) {
    details.append(make("h3", "Partitions released by its end"), list("released", released));
  }
  canvas
    .querySelector("[data-state=running]")
    ?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

/** @param {HTMLElement} element */
function middle(element) {
  const { x, y, width, height } = element.getBoundingClientRect();
  return { x: x + width / 2, y: y + height / 2 };
}

/**
 * The nearest cell or region above (-1) or below (1).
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

// The graph is one tab stop, so that Tab never has to pass thousands of subtasks.
let tabStop = targets[0];
for (const target of targets) {
  target.tabIndex = target === tabStop ? 0 : -1;
  target.addEventListener("click", () => showFailure(target));
  target.addEventListener("focus", () => {
    if (tabStop) tabStop.tabIndex = -1;
    tabStop = target;
    target.tabIndex = 0;
  });
  target.addEventListener("keydown", (event) => {
    const move = moves[event.key];
    if (!move || event.altKey || event.metaKey) return;
    event.preventDefault();
    move(target)?.focus();
  });
}

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") showStep(0);
});
slider.addEventListener("input", () => showStep(slider.valueAsNumber));
for (const button of all("[data-step]")) {
  button.addEventListener("click", () => {
    slider.stepUp(Number(button.dataset.step));
    showStep(slider.valueAsNumber);
  });
}

let zoom = 1;

/** @param {number} factor */
function setZoom(factor) {
  zoom = Math.min(Math.max(factor, 0.05), 2);
  canvas.style.zoom = String(zoom);
}

/** The zoom at which the graph's whole width, and its whole height, would show. */
function fittingZooms() {
  const { padding, maxHeight } = getComputedStyle(viewport);
  const margin = 2 * Number.parseFloat(padding);
  return {
    width: (viewport.clientWidth - margin) / Number.parseFloat(canvas.style.width),
    height: (Number.parseFloat(maxHeight) - margin) / Number.parseFloat(canvas.style.height),
  };
}

for (const button of all("[data-zoom]")) {
  button.addEventListener("click", () => setZoom(zoom * Number(button.dataset.zoom)));
}
byId("fit", HTMLElement).addEventListener("click", () => {
  const { width, height } = fittingZooms();
  setZoom(Math.min(1, width, height));
});
showStep(0);

// A graph opens whole while its text stays legible. Scrolling down costs less than sideways.
const { width, height } = fittingZooms();
setZoom(Math.min(1, Math.max(width, 0.6), height < 0.75 ? 1 : height));
const topmost = vertices.reduce((best, card) => (card.offsetTop < best.offsetTop ? card : best));
topmost.scrollIntoView({ block: "nearest", inline: "center" });
