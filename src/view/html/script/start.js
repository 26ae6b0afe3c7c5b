// What the page opens with: the graph, and in a report the last failure.

import { clear } from "./answer.js";
import { answerIsSheet, bringInto, openGraph } from "./camera.js";
import { data } from "./picture.js";
import { showFailure } from "./restarts.js";
import { describe } from "./selection.js";

clear();
openGraph();
// A sheet would hide the graph, only to repeat the summary.
if (!answerIsSheet()) {
  const failed = showFailure(data.failures.length - 1, describe);
  if (failed) bringInto(failed);
}
