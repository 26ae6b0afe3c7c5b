// What a failure restarts: by the plan, or as it happened in a run.

import { show } from "./answer.js";
import { all, counted, list, make } from "./dom.js";
import { cells, countOf, covered, data, rangesOf, runNames } from "./picture.js";

/** @import { Cell, Failure, Ranges } from "./picture.js" */

const isRun = document.getElementById("outcome") !== null;

/** @param {Ranges} ranges */
function paintRestart(ranges) {
  for (const cell of cells) {
    const count = covered(cell, ranges);
    const isPart = count < cell.end - cell.start;
    cell.element.dataset.state = count === 0 ? "spared" : isPart ? "part-restarts" : "restarts";
  }
}

/**
 * @param {Failure} failure
 * @param {Cell} cell
 */
function isIn({ failed }, cell) {
  return failed?.[0] === cell.vertex && cell.start <= failed[1] && failed[1] < cell.end;
}

/**
 * The number of the last failure in a cell, or -1.
 * @param {HTMLElement} target
 */
export function lastFailureOf(target) {
  const cell = cells.find(({ element }) => element === target);
  return data.failures.findLastIndex((failure) => cell && isIn(failure, cell));
}

/**
 * Shows a failure of the run, in the words of the summary. Returns the cell that failed.
 * @param {number} index
 * @param {(cell: HTMLElement) => Node[]} describe
 */
export function showFailure(index, describe) {
  const failure = data.failures[index];
  if (!failure) return undefined;
  const cell = cells.find((each) => isIn(failure, each))?.element;
  const account = all(`#failure-${index} > :not(button)`).map((part) => part.cloneNode(true));
  const [heading = make("h2", "The job"), ...facts] = cell ? describe(cell) : [];
  const after = facts.length > 0 ? [make("h3", "In this run"), ...facts] : [];
  show("failure", [heading, ...account, ...after]);
  if (failure.restarted) paintRestart(rangesOf(failure.restarted));
  if (cell) {
    cell.ariaCurrent = "true";
    if (!failure.restarted) cell.dataset.state = "fatal";
  }
  return cell;
}

/**
 * Shows what the failure of a cell or a region would restart.
 * @param {HTMLElement} target
 * @param {Node[]} description Its heading, and then its facts.
 */
export function showWhatIf(target, description) {
  const restart = data.restarts[Number(target.dataset.restart)];
  if (!restart) return show("part", description);
  const ranges = rangesOf(restart);
  const subtasks = counted(countOf(ranges), "subtask");
  const whatIf = [
    make("h3", `If ${target.dataset.fails} ${isRun ? "were to fail" : "fails"}`),
    make("p", isRun ? `By the plan, up to ${subtasks} restart:` : `It restarts ${subtasks}:`),
    list("restart", runNames(ranges)),
  ];
  const at = description.findLastIndex((node) => node.nodeName !== "PRE") + 1;
  show("what-if", description.toSpliced(at, 0, ...whatIf));
  paintRestart(ranges);
}
