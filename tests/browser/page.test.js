// The page of a plan: it shows what the command prints, by mouse and by keyboard.

import assert from "node:assert/strict";
import { test } from "node:test";
import { heading, items, json, planPage, press, withPage } from "./browser.js";
import { GRAPHS, graph, HOSTILE_LABELS, hostileView } from "./support.js";

/**
 * @param {string} name
 * @param {string} subtask
 * @returns {string[]}
 */
const failover = (name, subtask) => json("failover", graph(name), "--fail", subtask).restart;

for (const name of GRAPHS) {
  test(`a click on any subtask of ${name} shows what failover prints`, () =>
    withPage(planPage(name), async (page) => {
      const cells = await page.locator(".cell").all();
      assert.ok(cells.length > 0);
      for (const cell of cells) {
        await cell.click();
        const question = await page.locator("#details h3").innerText();
        const subtask = question.replace(/^If (.*) fails$/, "$1");
        assert.deepEqual(await items(page, "restart"), failover(name, subtask), subtask);
      }
    }));

  test(`nothing in the picture of ${name} is cut off`, () =>
    withPage(planPage(name), async (page) => {
      const cut = await page.$$eval(
        ".stage, .vertex, .vertex > *, .cell, .region, .routing span",
        (boxes) =>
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

test("the keyboard reaches the waves and the subtasks", () =>
  withPage(planPage("small"), async (page) => {
    await press(page, "Tab", "Tab", "ArrowRight");
    assert.deepEqual(await items(page, "started"), ["Source[0..2]", "Map[0..2]"]);

    await press(page, ...Array(6).fill("Tab"), "End", "ArrowUp", "ArrowUp", "ArrowUp", "Enter");
    const subtask = await heading(page);
    assert.match(subtask, /^Reduce\[/);
    assert.deepEqual(await items(page, "restart"), failover("small", subtask));

    await press(page, "Escape");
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
      assert.equal(await page.locator("#details pre").textContent(), label);
      if (at === 0) continue;
      await page
        .locator(".routing")
        .nth(at - 1)
        .click();
      assert.equal(
        await page.locator("#details p").first().textContent(),
        `Routing: hash by ${label}`,
      );
    }
    assert.equal(await page.locator("script").count(), 2);
    assert.equal(await page.locator("img, [onfocus], [onerror]").count(), 0);
  }));
