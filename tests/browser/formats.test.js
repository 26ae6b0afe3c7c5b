// Graphviz and Mermaid accept the text formats, and draw names and labels as text.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { after, test } from "node:test";
import { GRAPHS, graph, HOSTILE_LABELS, hostileView, jobgraph, launch, local } from "./support.js";

const browser = await launch();
after(() => browser.close());
const page = await browser.newPage();
await page.addScriptTag({ path: local("node_modules/mermaid/dist/mermaid.min.js") });

/**
 * Each format's own tool: whether it accepts a source, and the text that it draws for it.
 * @type {Record<string, { accept(source: string): unknown, draw(source: string): Promise<string> }>}
 */
const tools = {
  dot: {
    accept: graphviz,
    draw: (source) =>
      page.evaluate((svg) => {
        const texts = new DOMParser()
          .parseFromString(svg, "image/svg+xml")
          .querySelectorAll("text");
        return Array.from(texts, (text) => text.textContent).join("\n");
      }, graphviz(source)),
  },
  mermaid: {
    accept: (source) => page.evaluate((text) => Reflect.get(window, "mermaid").parse(text), source),
    draw: (source) =>
      page.evaluate(async (text) => {
        document.body.innerHTML = (await Reflect.get(window, "mermaid").render("g", text)).svg;
        const labels = document.querySelectorAll("foreignObject, text");
        return Array.from(labels, (label) => label.textContent).join("\n");
      }, source),
  },
};

/** @param {string} input */
function graphviz(input) {
  const { status, stdout, stderr, error } = spawnSync("dot", ["-Tsvg"], {
    input,
    encoding: "utf8",
  });
  assert.ifError(error);
  assert.deepEqual({ status, stderr }, { status: 0, stderr: "" });
  return stdout;
}

/**
 * Mermaid wraps long lines, and drops the space where it does.
 * @param {string} text
 */
const unspaced = (text) => text.replace(/\s/g, "");

const flinkPlans = readdirSync(local("../flink-plans"))
  .filter((name) => name.endsWith(".plan.json"))
  .map((name) => local(`../flink-plans/${name}`));

for (const [format, tool] of Object.entries(tools)) {
  for (const level of ["vertex", "subtask"]) {
    const options = ["--format", format, "--level", level];

    test(`${format} by ${level} is accepted for every sample and every Flink plan`, async () => {
      assert.ok(flinkPlans.length > 0);
      for (const file of [...GRAPHS.map(graph), ...flinkPlans]) {
        await tool.accept(jobgraph(["plan", file, ...options]));
      }
    });

    test(`${format} by ${level} draws keywords as names`, async () => {
      const text = await tool.draw(jobgraph(["plan", graph("keywords"), ...options]));
      for (const name of ["end", "subgraph", "click", "classDef", "node", "__init__", "größe"]) {
        assert.ok(text.includes(name), `${name} is not in:\n${text}`);
      }
    });
  }

  test(`${format} draws labels as text`, async () => {
    const text = await tool.draw(hostileView("--format", format));
    for (const label of HOSTILE_LABELS) {
      assert.ok(unspaced(text).includes(unspaced(label)), `${label} is not in:\n${text}`);
    }
  });
}
