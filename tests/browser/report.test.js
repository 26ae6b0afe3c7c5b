// The page of a run opens with what failed, why, what restarted and where the time went.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { button, heading, isSeen, marked, PHONE, withPage } from "./browser.js";
import { built, run } from "./support.js";

/** @import { Page } from "playwright-core" */

const example = run(built("debug/examples/report_page"), []);

/** @param {string} name One that tests/views/report.rs has kept. */
const report = (name) => readFileSync(built(`tmp/report-${name}.html`), "utf8");

/** @param {Page} page */
const status = (page) => page.locator(".status").innerText();

for (const [name, device] of Object.entries({ desktop: {}, phone: PHONE })) {
  test(`on a ${name}, the first screen states the failure and where the time went`, () =>
    withPage(
      example,
      async (page) => {
        assert.match(
          await status(page),
          /^Finished in .*, with 1 restart.*digits\[0\] failed on attempt 0.*the lookup timed out/s,
        );
        assert.deepEqual(await page.locator(".failure li").allTextContents(), [
          "numbers[0]",
          "digits[0]",
        ]);
        assert.match(
          await page.locator("#time").innerText(),
          /worked the longest.*1 restart took/s,
        );
        for (const part of [".failure pre", ".failure ul", "#time h2"]) {
          assert.ok(await isSeen(page.locator(part)), part);
        }
      },
      device,
    ));
}

test("the subtask that failed shows what restarted, and only another shows the plan's what-if", () =>
  withPage(example, async (page) => {
    const restarted = ["numbers[0]", "digits[0]"];
    assert.deepEqual(await marked(page, "restarts"), restarted);
    await button(page, "digits[1]").click();
    assert.match(await page.locator("#details").innerText(), /were to fail.*up to 3 subtasks/s);
    await button(page, "digits[0]").click();
    assert.deepEqual(await marked(page, "restarts"), restarted);
    assert.match(await page.locator("#details").innerText(), /timed out.*It restarted 2 subtasks/s);
  }));

test("the timeline has a restart's delay between two attempts", () =>
  withPage(example, async (page) => {
    const row = page.locator("#timeline tr", { has: page.locator(".bar.failed") });
    const [failed, down, finished] = await Promise.all(
      [".failed", ".down", ".finished"].map((bar) => row.locator(bar).boundingBox()),
    );
    assert.ok(failed && down && finished);
    assert.ok(failed.x <= down.x && down.x < finished.x);
    assert.ok(Math.abs(down.x + down.width - finished.x) <= 2);
  }));

test("a job that failed for good says where, and that nothing restarted", () =>
  withPage(report("failed"), async (page) => {
    assert.match(
      await status(page),
      /^Failed after.*panicked: no route to host.*report\.rs:\d+:\d+.*This ended the job/s,
    );
    assert.deepEqual(await marked(page, "fatal"), ["numbers[0]"]);
    assert.deepEqual(await marked(page, "restarts"), []);
  }));

test("a failure outside the subtasks marks none", () =>
  withPage(report("hook"), async (page) => {
    assert.match(await status(page), /^Failed after.*no table/s);
    assert.equal(await page.locator("[data-state]").count(), 0);
  }));

test("a running job says how far it is, and what has failed so far", () =>
  withPage(report("running"), async (page) => {
    assert.match(await status(page), /^Still running.*1 of 2 subtasks.*the line dropped/s);
    assert.equal(await page.locator(".track .bar.running").count(), 1);
    await button(page, "slow[0]").click();
    assert.match(await page.locator("#details").innerText(), /Attempt 0 has run since/);
  }));

test("several failures come newest first, each with its own restarts", () =>
  withPage(
    report("several"),
    async (page) => {
      assert.deepEqual(await page.locator(".failure pre").allTextContents(), [
        "the table is locked",
        "the disk is slow",
        "the disk is slow",
      ]);
      await page.locator("#failure-2 button").tap();
      assert.deepEqual(await marked(page, "restarts"), ["store[0]"]);
      await page.getByText("1 earlier failure").tap();
      await page.locator("#failure-0 button").tap();
      assert.equal(await heading(page), "check[1]");
      assert.match(await page.locator("#details").innerText(), /\[\d+\] failed on attempt 0/);
      assert.deepEqual(await marked(page, "restarts"), ["read[1]", "check[1]"]);
      assert.ok(await isSeen(button(page, "check[1]")));
    },
    PHONE,
  ));

test("a message with markup stays text", () =>
  withPage(report("markup"), async (page) => {
    const message = '</script></pre><img src=x onerror=alert(1)> "&amp;"\nsecond line';
    await button(page, "numbers[0]").click();
    assert.deepEqual(await page.locator("pre").allTextContents(), [message, message]);
    assert.equal(await page.locator("img").count(), 0);
    assert.equal(await page.locator("script").count(), 2);
  }));
