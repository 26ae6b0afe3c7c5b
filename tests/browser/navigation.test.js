// Finding one's way: on a narrow screen, by zoom and by search.

import assert from "node:assert/strict";
import { test } from "node:test";
import { button, heading, isSeen, PHONE, placeOf, planPage, press, withPage } from "./browser.js";
import { jobgraph, local } from "./support.js";

const SIX_WAY = local("../flink-plans/sql_six_way_join_batch.plan.json");

for (const width of [320, 859]) {
  test(`at ${width} px, a selection and its answer are both on the screen`, () =>
    withPage(
      planPage("deep"),
      async (page) => {
        for (const name of ["read[0]", "sort[3]", "write[0]", "lookup[0]"]) {
          await button(page, name).tap();
          assert.equal(await heading(page), name);
          assert.ok(await isSeen(page.locator("#details h2")), name);
          assert.ok(await isSeen(button(page, name)), name);
        }
        assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width);
      },
      { ...PHONE, viewport: { width, height: 720 } },
    ));
}

test("a finger clears a selection with the button, or beside the graph", () =>
  withPage(
    planPage("small"),
    async (page) => {
      const close = () => button(page, "Clear the selection").tap();
      const beside = () => page.locator("#viewport").tap({ position: { x: 4, y: 4 } });
      for (const selection of ["Map[1]", "Next wave"]) {
        for (const clear of [close, beside]) {
          await button(page, selection).tap();
          assert.ok((await page.locator("[data-state]").count()) > 0);
          await clear();
          assert.equal(await page.locator("[data-state], [aria-current]").count(), 0);
          assert.equal(await heading(page), "What restarts?");
          assert.equal(await page.locator("#wave").inputValue(), "0");
        }
      }
    },
    PHONE,
  ));

test("zooming keeps the selection where it is", () =>
  withPage(planPage("deep"), async (page) => {
    const cell = button(page, "sort[3]");
    await button(page, "Zoom in").click({ clickCount: 3 });
    await cell.click();
    const before = await placeOf(cell);
    for (const zoom of ["Zoom in", "Zoom out", "Zoom out"]) {
      await button(page, zoom).dispatchEvent("click");
      assert.ok(Math.abs((await placeOf(cell)).y - before.y) < 3, zoom);
      assert.ok(await isSeen(cell), zoom);
    }
  }));

test("without a selection, zooming keeps the middle", () =>
  withPage(
    planPage("deep"),
    async (page) => {
      const middle = () =>
        page.locator("#viewport").evaluate((viewport) => {
          const frame = viewport.getBoundingClientRect();
          const canvas = viewport.firstElementChild?.getBoundingClientRect() ?? frame;
          return (frame.y + frame.height / 2 - canvas.y) / canvas.height;
        });
      await page.locator("#graph").evaluate((graph) => graph.scrollIntoView());
      await page.locator("#viewport").evaluate((viewport) => viewport.scrollBy(0, 300));
      const before = await middle();
      await button(page, "Zoom in").click({ clickCount: 2 });
      assert.ok(Math.abs((await middle()) - before) < 0.005);
    },
    PHONE,
  ));

test("a search goes round the vertices that match, the exact name first", () =>
  withPage(planPage("deep"), async (page) => {
    const search = page.getByRole("searchbox");
    await search.fill("WRITE");
    assert.equal(await heading(page), "write");
    assert.ok(await isSeen(page.locator(".vertex[data-name=write]")));

    await search.fill("an");
    const visited = [await heading(page)];
    for (const key of ["Enter", "Enter", "Shift+Enter"]) {
      await press(page, key);
      visited.push(await heading(page));
    }
    assert.deepEqual(visited, ["clean", "rank", "clean", "rank"]);
    assert.equal(await page.locator("#found").innerText(), "2 of 2");

    await search.fill("[(*");
    assert.equal(await page.locator("#found").innerText(), "no match");
    assert.equal(await page.locator("[data-state], [aria-current]").count(), 0);
  }));

test("a search looks into Flink's descriptions", () =>
  withPage(jobgraph(["plan", SIX_WAY, "--format", "html"]), async (page) => {
    await page.getByRole("searchbox").fill("s_nation");
    assert.match(await page.locator("#details pre").innerText(), /s_nation/);
  }));
