// Edges and descriptions: all of them show, and the keyboard and a finger reach them.

import assert from "node:assert/strict";
import { test } from "node:test";
import { button, heading, items, json, PHONE, planPage, press, withPage } from "./browser.js";
import { graph, jobgraph, local } from "./support.js";

const SQL = ["plan", local("../flink-plans/sql_window_topn_batch.plan.json"), "--format", "html"];
const KEYS = "hash by window_start, window_end, auction";

for (const name of ["twins", "deep"]) {
  test(`every edge of ${name} shows its routing and its name, and none covers another`, () =>
    withPage(planPage(name), async (page) => {
      /** @type {{ routing: string, name?: string }[]} */
      const edges = json("plan", graph(name)).edges;
      for (const [at, edge] of edges.entries()) {
        const lines = await page.locator(`[data-edge="${at}"] span`).allInnerTexts();
        assert.deepEqual(lines, edge.name ? [edge.routing, `as ${edge.name}`] : [edge.routing]);
      }
      const boxes = await page.$$eval(".routing, .vertex", (all) =>
        all.map((element) => element.getBoundingClientRect().toJSON()),
      );
      for (const [at, a] of boxes.entries()) {
        for (const b of boxes.slice(0, at)) {
          assert.ok(
            a.right <= b.left || b.right <= a.left || a.bottom <= b.top || b.bottom <= a.top,
          );
        }
      }
    }));
}

test("an edge without room for its label can still be selected", () => {
  const edges = Array.from({ length: 40 }, (_, at) => `a -[as copy_${at}]-> b;`);
  const source = `vertex a; vertex b; ${edges.join("")}`;
  return withPage(jobgraph(["plan", "-", "--format", "html"], source), async (page) => {
    assert.equal(await page.locator(".routing").count(), 40);
    await page.locator(".routing:empty").first().press("Enter");
    assert.match(await heading(page), /^a → b as copy_\d+$/);
    await page.locator("#ends button").first().click();
    assert.equal((await items(page, "outputs")).length, 40);
  });
});

test("the arrow keys reach every description and every edge's keys", () =>
  withPage(jobgraph(SQL), async (page) => {
    await page.locator("#fit").focus();
    await press(page, "Tab");
    let read = "";
    for (let left = await page.locator("#canvas button").count(); left > 0; left--) {
      if (await page.locator(".name:focus, .routing:focus").count()) {
        await press(page, "Enter");
        read += await page.locator("#details").textContent();
      }
      await press(page, "ArrowRight");
    }
    const labels = await page.locator(".vertex .label").allTextContents();
    assert.ok(labels.length > 0);
    for (const text of [...labels, `Routing: ${KEYS}`]) assert.ok(read.includes(text), text);

    // The panel takes the focus, so that the keys can scroll a long description.
    await press(page, "Tab");
    assert.equal(await page.locator("#details:focus").count(), 1);
  }));

test("a finger reaches a description, and from there the keys of its input", () =>
  withPage(
    jobgraph(SQL),
    async (page) => {
      const reader = await page.locator(`[data-routing="${KEYS}"]`).getAttribute("data-to");
      const label = page.locator(".vertex").nth(Number(reader)).locator(".label");
      await label.tap();
      assert.equal(await page.locator("#details pre").textContent(), await label.textContent());
      await page.locator("#inputs button", { hasText: KEYS }).tap();
      assert.match(await page.locator("#details").innerText(), new RegExp(`Routing: ${KEYS}`));
      assert.equal(await page.locator(".edge[data-state=selected]").count(), 1);
    },
    PHONE,
  ));

test("a click near a line selects its edge", () =>
  withPage(planPage("orders"), async (page) => {
    const at = Number(await button(page, "customers → join").getAttribute("data-edge"));
    const line = page.locator("#canvas .edge").nth(at);
    const { x, y } = await line.evaluate((path) => {
      if (!(path instanceof SVGPathElement)) throw new Error("a line is a path");
      const box = path.getBoundingClientRect();
      return { x: box.right, y: box.top + box.height / 3 };
    });
    await page.mouse.click(x + 3, y);
    assert.equal(await heading(page), "customers → join");
  }));
