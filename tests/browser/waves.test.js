// The wave control: what runs, in which slots, and what is released.

import assert from "node:assert/strict";
import { test } from "node:test";
import { button, isSeen, items, json, marked, PHONE, placeOf, withPage } from "./browser.js";
import { graph, jobgraph } from "./support.js";

const DEEP = ["simulate", graph("deep"), "--slots", "4"];

/**
 * @param {string} from
 * @param {string} to
 * @param {number} start
 * @param {number} end
 */
const each = (from, to, start, end) =>
  Array.from({ length: end - start }, (_, at) => `${from} ${start + at} ${to}`);

test("the waves are those of simulate, and a release has its indices at the producer", async () => {
  const { waves, edges } = json(...DEEP);
  await withPage(jobgraph([...DEEP, "--format", "html"]), async (page) => {
    assert.equal(await page.locator("#wave").getAttribute("max"), String(waves.length));
    for (const wave of waves) {
      await button(page, "Next wave").click();
      assert.deepEqual(await items(page, "started"), wave.started);
      /** @type {{ edge: number, partitions: [number, number] }[]} */
      const released = wave.released;
      const expected = released.flatMap(({ edge, partitions }) =>
        each(edges[edge].from, edges[edge].to, ...partitions),
      );
      const shown = (await items(page, "released")).flatMap((item) => {
        const [, from = "", start, end, to = ""] =
          item.match(/^(\w+)\[(\d+)(?:\.\.(\d+))?\] → (\w+)$/) ?? [];
        return each(from, to, Number(start), end ? Number(end) : Number(start) + 1);
      });
      assert.deepEqual(shown, expected);
      const lines = await page.locator(".edge[data-state=released]").count();
      assert.equal(lines, new Set(released.map(({ edge }) => edge)).size);
    }
  });
});

const twoAtATime = () =>
  jobgraph(
    ["simulate", "-", "--slots", "2", "--format", "html"],
    "job wide [parallelism = 20]; vertex A; vertex B; vertex C; A -> B -[hash, blocking]-> C",
  );

test("a folded range shows how much of it runs", () =>
  withPage(twoAtATime(), async (page) => {
    await page.locator("#wave").fill("3");
    assert.deepEqual(await marked(page, "running"), []);
    assert.deepEqual(await marked(page, "part-running"), ["A[1..19]", "B[1..19]"]);
    assert.deepEqual(await items(page, "partial"), [
      "A[1..19]: 2 of 18 run",
      "B[1..19]: 2 of 18 run",
    ]);
    const shares = await button(page, "A[1..19]").evaluate(({ style }) =>
      ["--finished", "--running"].map((name) => Number.parseInt(style.getPropertyValue(name), 10)),
    );
    assert.deepEqual(shares, [16, 11]);

    await page.locator("#wave").fill("11");
    assert.ok((await marked(page, "finished")).includes("A[1..19]"));
  }));

test("a wave shows its slots, and what each holds", () =>
  withPage(twoAtATime(), async (page) => {
    assert.match(await page.locator("header").innerText(), /Most slots in use\s+2 of 2/);
    await page.locator("#wave").fill("2");
    assert.match(await page.locator("#details").innerText(), /Uses 2 of 2 slots/);
    assert.deepEqual(await items(page, "slots"), ["A[2] B[2]", "A[3] B[3]"]);
  }));

for (const [name, device] of Object.entries({ desktop: {}, phone: PHONE })) {
  test(`stepping on a ${name} leaves the button where it is, and shows what runs`, () =>
    withPage(
      jobgraph([...DEEP, "--format", "html"]),
      async (page) => {
        const waves = Number(await page.locator("#wave").getAttribute("max"));
        for (const label of ["Next wave", "Previous wave"]) {
          const place = await placeOf(button(page, label));
          for (let step = 1; step < waves; step++) {
            await page.mouse.click(place.x, place.y);
            assert.deepEqual(await placeOf(button(page, label)), place);
            if (label === "Previous wave") continue;
            assert.ok(await isSeen(page.locator("#details h2")));
            assert.ok(await isSeen(page.locator(".cell[data-state=running]").first()), `${step}`);
          }
        }
        assert.equal(await page.locator("#wave").inputValue(), "0");
      },
      device,
    ));
}
