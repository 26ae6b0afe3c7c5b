// Opens pages in one Chromium, which ends with the tests of the importing file.

import assert from "node:assert/strict";
import { after } from "node:test";
import { graph, jobgraph, launch } from "./support.js";

/** @import { BrowserContextOptions, Locator, Page } from "playwright-core" */

export const PHONE = { viewport: { width: 390, height: 720 }, hasTouch: true, isMobile: true };

const browser = await launch();
after(() => browser.close());

/**
 * Opens a page, and fails if it logs, throws, opens a dialog or asks the network for anything.
 * @param {string} html
 * @param {(page: Page) => Promise<void>} check
 * @param {BrowserContextOptions} device
 */
export async function withPage(html, check, device = {}) {
  const page = await browser.newPage({ ...device, offline: true });
  /** @type {string[]} */
  const surprises = [];
  page.on("request", (request) => surprises.push(request.url()));
  page.on("console", (message) => surprises.push(message.text()));
  page.on("pageerror", (error) => surprises.push(error.message));
  page.on("dialog", (dialog) => dialog.dismiss().then(() => surprises.push(dialog.message())));
  await page.setContent(html);
  assert.deepEqual(surprises, []);
  await check(page);
  await page.close();
  assert.deepEqual(surprises, []);
}

/** @param {string} name */
export const planPage = (name) => jobgraph(["plan", graph(name), "--format", "html"]);

/** @param {string[]} args */
export const json = (...args) => JSON.parse(jobgraph([...args, "--format", "json"]));

/**
 * @param {Page} page
 * @param {string} id
 */
export const items = (page, id) => page.locator(`#${id} li`).allTextContents();

/** @param {Page} page */
export const heading = (page) => page.locator("#details h2").innerText();

/**
 * @param {Page} page
 * @param {string} name
 */
export const button = (page, name) => page.getByRole("button", { name, exact: true });

/**
 * The names of the cells in a state.
 * @param {Page} page
 * @param {string} state
 */
export const marked = (page, state) =>
  page.$$eval(`.cell[data-state=${state}]`, (all) => all.map((cell) => cell.ariaLabel));

/**
 * @param {Page} page
 * @param {string[]} keys
 */
export async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

/**
 * Whether the reader sees the middle of an element: it is on the screen, and nothing covers it.
 * @param {Locator} locator
 */
export const isSeen = (locator) =>
  locator.evaluate((element) => {
    const { x, y, width, height } = element.getBoundingClientRect();
    return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
  });

/**
 * Where the middle of an element is on the screen.
 * @param {Locator} locator
 */
export async function placeOf(locator) {
  const box = await locator.boundingBox();
  assert.ok(box);
  return { x: box.x + box.width / 2, y: box.y + box.height / 2 };
}
