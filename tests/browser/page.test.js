// The HTML page in Chromium: it shows what the command prints, by mouse and by keyboard.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { GRAPHS, graph, HOSTILE_LABELS, hostileView, jobgraph, launch, run } from "./support.js";

/** @typedef {import("playwright-core").Page} Page */

const browser = await launch();
after(() => browser.close());

/**
 * Opens a page, and fails if it logs, throws, opens a dialog or asks the network for anything.
 * @param {string} html
 * @param {(page: Page) => Promise<void>} check
 */
async function withPage(html, check) {
  const page = await browser.newPage({ offline: true });
  /** @type {string[]} */
  const surprises = [];
  page.on("request", (request) => surprises.push(request.url()));
  page.on("console", (message) => surprises.push(message.text()));
  page.on("pageerror", (error) => surprises.push(error.message));
  page.on("dialog", (dialog) => dialog.dismiss().then(() => surprises.push(dialog.message())));
  await page.setContent(html);
  await check(page);
  await page.close();
  assert.deepEqual(surprises, []);
}

/** @param {string} name */
const planPage = (name) => jobgraph(["plan", graph(name), "--format", "html"]);

/** @param {string[]} args */
const json = (...args) => JSON.parse(jobgraph([...args, "--format", "json"]));

/**
 * @param {string} name
 * @param {string} subtask
 * @returns {string[]}
 */
const failover = (name, subtask) => json("failover", graph(name), "--fail", subtask).restart;

/**
 * @param {Page} page
 * @param {string} id
 */
const items = (page, id) => page.locator(`#${id} li`).allTextContents();

for (const name of GRAPHS) {
  test(`a click on any subtask of ${name} shows what failover prints`, () =>
    withPage(planPage(name), async (page) => {
      const cells = await page.locator(".cell").all();
      assert.ok(cells.length > 0);
      for (const cell of cells) {
        await cell.click();
        const heading = await page.locator("#details h3").innerText();
        const subtask = heading.replace(/^If (.*) fails$/, "$1");
        assert.deepEqual(await items(page, "restart"), failover(name, subtask), subtask);
      }
    }));

  test(`nothing in the picture of ${name} is cut off`, () =>
    withPage(planPage(name), async (page) => {
      const cut = await page.$$eval(".stage, .vertex, .vertex > *, .cell, .region", (boxes) =>
        boxes
          .filter(
            (box) =>
              box.scrollWidth > box.clientWidth + 1 || box.scrollHeight > box.clientHeight + 1,
          )
          .map((box) => box.outerHTML),
      );
      assert.deepEqual(cut, []);
    }));
}

test("a subtask and its region mark the same subtasks in the picture", () =>
  withPage(planPage("small"), async (page) => {
    for (const name of ["Map[1]", "Region 1"]) {
      await page.getByRole("button", { name, exact: true }).click();
      const marked = await page.$$eval("[data-state=restarts]", (all) =>
        all.map((cell) => cell.ariaLabel),
      );
      assert.deepEqual(marked, [
        "Source[1]",
        "Map[1]",
        "Reduce[0]",
        "Reduce[1]",
        "Sink[0]",
        "Sink[1]",
      ]);
      assert.deepEqual(await items(page, "restart"), failover("small", "Map[1]"));
    }
  }));

/**
 * @param {string} name
 * @param {number} start
 * @param {number} end
 */
const each = (name, start, end) =>
  Array.from({ length: end - start }, (_, at) => `${name} ${start + at}`);

test("the waves and their releases are those of simulate", async () => {
  const simulate = ["simulate", graph("deep"), "--slots", "4"];
  const { waves, edges } = json(...simulate);
  await withPage(jobgraph([...simulate, "--format", "html"]), async (page) => {
    assert.equal(await page.locator("#wave").getAttribute("max"), String(waves.length));
    for (const wave of waves) {
      await page.getByRole("button", { name: "Next wave" }).click();
      assert.deepEqual(await items(page, "started"), wave.started);
      /** @type {{ edge: number, partitions: [number, number] }[]} */
      const released = wave.released;
      const expected = released.flatMap(({ edge, partitions }) => {
        const { from, to } = edges[edge];
        return each(`${from} → ${to}`, ...partitions);
      });
      const shown = (await items(page, "released")).flatMap((item) => {
        const [, name = "", start, end] = item.match(/^(.*) \[(\d+)(?:\.\.(\d+))?\]$/) ?? [];
        return each(name, Number(start), end ? Number(end) : Number(start) + 1);
      });
      assert.deepEqual(shown, expected);
      const marked = await page.locator(".edge[data-state=released]").count();
      assert.equal(marked, new Set(released.map(({ edge }) => edge)).size);
    }
  });
});

test("the keyboard reaches the waves and the subtasks", () =>
  withPage(planPage("small"), async (page) => {
    /** @param {string[]} keys */
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    await press("Tab", "Tab", "ArrowRight");
    assert.deepEqual(await items(page, "started"), ["Source[0..2]", "Map[0..2]"]);

    await press("Tab", "Tab", "Tab", "Tab", "Tab", "End", "ArrowUp", "ArrowLeft", "Enter");
    assert.equal(await page.locator("#details h2").innerText(), "Reduce[0]");
    assert.deepEqual(await items(page, "restart"), failover("small", "Reduce[0]"));

    await press("Escape");
    assert.equal(await page.locator("[data-state]").count(), 0);
  }));

test("pipelined edges are solid and blocking ones dashed", () =>
  withPage(planPage("small"), async (page) => {
    const solid = await page.$$eval("#canvas .edge", (edges) =>
      edges.map((edge) => getComputedStyle(edge).strokeDasharray === "none"),
    );
    assert.deepEqual(solid, [true, false, true]);
  }));

test("the page follows the reader's colour scheme", () =>
  withPage(planPage("small"), async (page) => {
    for (const colorScheme of /** @type {const} */ (["light", "dark"])) {
      await page.emulateMedia({ colorScheme });
      const [text, background] = await page.evaluate(() => {
        const { color, backgroundColor } = getComputedStyle(document.body);
        return [color, backgroundColor].map((rgb) => Number(rgb.match(/\d+/)) > 128);
      });
      assert.deepEqual([text, background], [colorScheme === "dark", colorScheme === "light"]);
    }
  }));

test("labels stay text", () =>
  withPage(hostileView("--format", "html"), async (page) => {
    assert.deepEqual(await page.locator(".vertex .label").allTextContents(), HOSTILE_LABELS);
    for (const [at, label] of HOSTILE_LABELS.entries()) {
      await page.locator(".cell").nth(at).click();
      assert.equal(await page.locator("#details .label").textContent(), label);
    }
    assert.equal(await page.locator("script").count(), 2);
    assert.equal(await page.locator("img, [onfocus], [onerror]").count(), 0);
  }));

test("a report shows a failed attempt on its subtask and in the timeline", () =>
  withPage(
    run("cargo", ["run", "--quiet", "--example", "report_page", "--package", "jobgraph"]),
    async (page) => {
      assert.equal(await page.locator(".track .bar.failed").count(), 1);
      const row = page.locator("#timeline tr", { has: page.locator(".bar.failed") });
      const failed = await row.locator(".failed").boundingBox();
      const finished = await row.locator(".finished").boundingBox();
      assert.ok(failed && finished && failed.x < finished.x);

      const name = await row.locator("th").innerText();
      await page.getByRole("button", { name, exact: true }).click();
      assert.match(await page.locator("#details").innerText(), /2 attempts.*the lookup timed out/s);
    },
  ));
