// Draws the pictures in docs/. Call `run` first, which builds the command and installs the packages.

import { writeFileSync } from "node:fs";
import { built, graph, jobgraph, launch, local, run } from "./support.js";

const wordCount = `
  vertex words [parallelism = 3]; vertex counts [parallelism = 2]; vertex top [parallelism = 1];
  words -[hash, blocking]-> counts -> top;`;
const dot = jobgraph(["plan", "-", "--format", "dot", "--level", "subtask"], wordCount);
writeFileSync(local("../../docs/plan.svg"), run("dot", ["-Tsvg"], dot));

const browser = await launch();
const page = await browser.newPage({ viewport: { width: 1100, height: 1010 }, offline: true });
await page.setContent(jobgraph(["plan", graph("orders"), "--format", "html"]));
await page.getByRole("button", { name: "parse[2]" }).click();
await page.screenshot({ path: local("../../docs/page.png") });
await page.setViewportSize({ width: 1100, height: 1140 });
await page.setContent(run(built("debug/examples/report_page"), []));
await page.screenshot({ path: local("../../docs/report.png") });
await browser.close();
