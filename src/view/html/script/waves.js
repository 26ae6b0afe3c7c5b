// Steps through the waves: what runs, in which slots, and what is released.

import { answer, clear, show } from "./answer.js";
import { reveal } from "./camera.js";
import { all, byId, counted, headed, list, make, number } from "./dom.js";
import {
  cells,
  covered,
  data,
  edgeLabels,
  edgeLines,
  rangesOf,
  runName,
  runNames,
} from "./picture.js";

/** @import { Cell, Step } from "./picture.js" */

const slider = byId("wave", HTMLInputElement);

/** @param {Step | undefined} step */
function stepTitle(step) {
  const waves = data.steps.at(-1)?.last ?? 0;
  if (!step) return counted(waves, "wave");
  const [first, last, total] = [step.first, step.last, waves].map(number);
  return first === last ? `Wave ${first} of ${total}` : `Waves ${first} to ${last} of ${total}`;
}

/** @param {number} position Counted from 1; 0 is no wave. */
function setSlider(position) {
  const title = stepTitle(data.steps[position - 1]);
  slider.valueAsNumber = position;
  slider.ariaValueText = title;
  byId("wave-title", HTMLElement).textContent = title;
}

/** @param {Step} step */
function describeSlots({ first, last, slots, held }) {
  const limit = data.slotLimit;
  const used = limit ? `${number(slots)} of ${counted(limit, "slot")}` : counted(slots, "slot");
  const heading = make("h3", `${first === last ? "Uses" : "Uses up to"} ${used}`);
  const contents = held.map((blocks) => runNames(rangesOf(blocks)).join(" "));
  const rest = slots - held.length;
  const more = held.length > 0 && rest > 0 ? [make("p", `and ${counted(rest, "more slot")}`)] : [];
  return [heading, list("slots", contents, "lines"), ...more];
}

/** @param {[number, number, number]} release */
function releaseName([edge, start, end]) {
  const { from, reader } = edgeLabels[edge]?.dataset ?? {};
  return `${runName(Number(from), start, end)} → ${reader}`;
}

/**
 * A folded range can be in all three states at once. Then a gauge shows the share of each.
 * @param {Cell} cell
 * @param {number} running
 * @param {number} finished
 */
function paintProgress({ element, start, end }, running, finished) {
  const size = end - start;
  if (running === size) element.dataset.state = "running";
  else if (finished === size) element.dataset.state = "finished";
  else if (running + finished === 0) element.dataset.state = "waiting";
  else {
    element.dataset.state = running > 0 ? "part-running" : "part-finished";
    element.style.setProperty("--finished", `${(100 * finished) / size}%`);
    element.style.setProperty("--running", `${(100 * running) / size}%`);
  }
}

/** @param {number} position */
function showStep(position) {
  const step = data.steps[position - 1];
  if (!step) return clear();
  const started = rangesOf(step.started);
  const earlier = rangesOf(data.steps.slice(0, position - 1).flatMap((each) => each.started));
  const progress = cells.map((cell) => ({
    cell,
    size: cell.end - cell.start,
    running: covered(cell, started),
    finished: covered(cell, earlier),
  }));
  const partial = progress
    .filter(({ running, size }) => running > 0 && running < size)
    .map(({ cell, running, size }) => {
      const verb = running === 1 ? "runs" : "run";
      return `${cell.element.ariaLabel}: ${number(running)} of ${number(size)} ${verb}`;
    });
  show("wave", [
    make("h2", stepTitle(step)),
    ...all("#wave-note").map((note) => make("p", note.textContent ?? "")),
    ...headed("Starts", list("started", runNames(started))),
    ...describeSlots(step),
    ...headed("Releases by its end", list("released", step.released.map(releaseName))),
    ...headed("In folded ranges", list("partial", partial)),
  ]);
  setSlider(position);
  for (const { cell, running, finished } of progress) paintProgress(cell, running, finished);
  for (const [edge] of step.released) {
    const line = edgeLines[edge];
    if (line) line.dataset.state = "released";
  }
  const first = progress.find(({ running }) => running > 0);
  if (first) reveal(first.cell.element);
}

answer.addEventListener("clear", () => setSlider(0));
slider.addEventListener("input", () => showStep(slider.valueAsNumber));
for (const button of all("[data-step]")) {
  button.addEventListener("click", () => {
    slider.stepUp(Number(button.dataset.step));
    showStep(slider.valueAsNumber);
  });
}
