// Runs the command and the browser for the tests.

import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";

export const GRAPHS = ["small", "orders", "wide", "deep", "huge", "keywords", "twins"];

/** Text that some format would take for markup. */
export const HOSTILE_LABELS = [
  `"]; x -> y; z [label="' onfocus='alert(1)`,
  "</script><script>alert(1)</script><!--",
  "<img src=x onerror=alert(1)> a<br>b",
  "&amp; &#60; #quot; #35; \\N \\l {a|b} \\",
  "`**bold**` _it_ [a](b) $$x^2$$ fa:fa-car",
  "%%{init: {}}%% end --> style a fill:#f00;",
  "direction TB accTitle: x",
  "größe 数据 ﬂ°lt¶ß",
];

/** @param {string} path */
export const local = (path) => fileURLToPath(new URL(path, import.meta.url));

/** @param {string} name */
export const graph = (name) => local(`graphs/${name}.jg`);

/**
 * @param {string} program
 * @param {string[]} args
 * @param {string} [input]
 */
export function run(program, args, input) {
  return execFileSync(program, args, {
    input,
    encoding: "utf8",
    maxBuffer: 2 ** 28,
    stdio: "pipe",
  });
}

const metadata = JSON.parse(run("cargo", ["metadata", "--no-deps", "--format-version=1"]));

/** @param {string} path */
export const built = (path) => join(metadata.target_directory, path);

const command = process.env.JOBGRAPH ?? built("debug/jobgraph");

/**
 * @param {string[]} args
 * @param {string} [input]
 */
export const jobgraph = (args, input) => run(command, args, input);

/**
 * A view of a chain of vertices with the hostile labels and hash keys, which only Flink's JSON can bring in.
 * @param {string[]} options
 */
export function hostileView(...options) {
  const nodes = HOSTILE_LABELS.map((description, at) => ({
    id: `v${at}`,
    parallelism: 1,
    description: description.replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;"),
    inputs: at
      ? [{ num: 0, id: `v${at - 1}`, ship_strategy: `HASH[${description}]`, exchange: "blocking" }]
      : [],
  }));
  const plan = { jid: "0", name: HOSTILE_LABELS[1], type: "BATCH", nodes };
  return jobgraph(["plan", "-", ...options], JSON.stringify({ plan }));
}

export function launch() {
  const onPath = (process.env.PATH ?? "").split(delimiter).map((dir) => join(dir, "chromium"));
  const executablePath = process.env.CHROMIUM ?? onPath.find((path) => existsSync(path));
  if (!executablePath) throw new Error("chromium is not on PATH: install it, or set CHROMIUM");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}
