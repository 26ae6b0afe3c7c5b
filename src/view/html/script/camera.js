// Zooms and scrolls the graph without moving the page around it.

import { all, byId } from "./dom.js";
import { canvas, cards } from "./picture.js";

const viewport = byId("viewport", HTMLElement);
let zoom = 1;

/** @param {Element} element */
export function middle(element) {
  const { x, y, width, height } = element.getBoundingClientRect();
  return { x: x + width / 2, y: y + height / 2 };
}

/** Keeps the browser from scrolling up when something on the page gets shorter. */
export function holdPage() {
  document.body.style.minHeight = `${scrollY + innerHeight}px`;
}

/** Whether the answer lies over the graph, as on a narrow screen, rather than beside it. */
export function answerIsSheet() {
  return answerBox().left < viewport.getBoundingClientRect().right - 1;
}

function answerBox() {
  return byId("answer", HTMLElement).getBoundingClientRect();
}

/** The part of the graph's frame that is on the screen and not under the answer, if there is any. */
function visibleArea() {
  const frame = viewport.getBoundingClientRect();
  const top = Math.max(frame.top, 0);
  const bottom = Math.min(frame.bottom, innerHeight, answerIsSheet() ? answerBox().top : Infinity);
  return bottom > top ? new DOMRect(frame.x, top, viewport.clientWidth, bottom - top) : frame;
}

/**
 * @param {Element} element
 * @param {DOMRect} area
 */
function isWithin(element, area) {
  const { left, right, top, bottom } = element.getBoundingClientRect();
  return left >= area.left && right <= area.right && top >= area.top && bottom <= area.bottom;
}

/**
 * Scrolls the graph, if it must, to bring an element to the middle of an area.
 * @param {Element} element
 * @param {DOMRect} area
 */
export function bringInto(element, area = viewport.getBoundingClientRect()) {
  if (isWithin(element, area)) return;
  const { x, y } = middle(element);
  viewport.scrollBy(x - area.x - area.width / 2, y - area.y - area.height / 2);
}

/**
 * Shows an element while a control is in use, and so without scrolling the page.
 * @param {Element} element
 */
export function reveal(element) {
  const [frame, area] = [viewport.getBoundingClientRect(), visibleArea()];
  if (answerIsSheet() && !isWithin(element, area)) {
    // Room at the end of the graph lets its last row rise above the answer.
    viewport.style.height = `${frame.height}px`;
    canvas.style.marginBottom = `${(frame.bottom - area.bottom) / zoom}px`;
  }
  bringInto(element, area);
}

/**
 * Shows an element, by scrolling the page too if need be.
 * @param {Element} element
 */
export function uncover(element) {
  bringInto(element, visibleArea());
  const [box, area] = [element.getBoundingClientRect(), visibleArea()];
  if (box.top < 0) scrollBy(0, box.top - 16);
  else if (box.bottom > area.bottom) scrollBy(0, box.bottom - area.bottom + 16);
}

/**
 * Keeps the selection where it is on the screen or, if that is out of view, what is in the middle.
 * @param {number} factor
 */
function setZoom(factor) {
  const [selected, area] = [canvas.querySelector("[aria-current]"), visibleArea()];
  const { x, y } =
    selected && isWithin(selected, area)
      ? middle(selected)
      : { x: area.x + area.width / 2, y: area.y + area.height / 2 };
  const before = canvas.getBoundingClientRect();
  holdPage();
  viewport.style.height = "";
  zoom = Math.min(Math.max(factor, 0.05), 2);
  canvas.style.zoom = String(zoom);
  const after = canvas.getBoundingClientRect();
  viewport.scrollBy(
    after.x + ((x - before.x) * after.width) / before.width - x,
    after.y + ((y - before.y) * after.height) / before.height - y,
  );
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

/** A graph opens whole while its text stays legible. Scrolling down costs less than sideways. */
export function openGraph() {
  const { width, height } = fittingZooms();
  setZoom(Math.min(1, Math.max(width, 0.7), height < 0.8 ? 1 : height));
  const top = Math.min(...cards.map((card) => card.offsetTop));
  const topmost = cards.find((card) => card.offsetTop === top);
  viewport.scrollTo(0, 0);
  if (topmost) viewport.scrollBy(middle(topmost).x - middle(viewport).x, 0);
}

for (const button of all("[data-zoom]")) {
  button.addEventListener("click", () => setZoom(zoom * Number(button.dataset.zoom)));
}
byId("fit", HTMLElement).addEventListener("click", () => {
  const { width, height } = fittingZooms();
  canvas.style.marginBottom = "";
  setZoom(Math.min(1, width, height));
});
