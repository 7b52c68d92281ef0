// The console in a real browser, over real candidates. Build the binary first, with `cargo build`.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createServer } from "node:http";
import { after, test } from "node:test";
import { Rig, launch, listen, until } from "./rig.js";

/** @typedef {import("playwright-core").Page} Page */

const browser = await launch();
after(() => browser.close());

/**
 * A console for `billing`, with these candidates, of which the first leads.
 * @param {import("node:test").TestContext} context
 * @param {string[]} ids
 */
async function billing(context, ids, namespaces = ["default"]) {
  const rig = new Rig(context, browser);
  const redis = await rig.redis(namespaces);
  for (const id of ids) await rig.candidate(id);
  const server = await rig.console();
  return { rig, redis, server, link: server.match };
}

/**
 * Waits until the elements have these texts.
 * @param {Page} page
 * @param {string} selector
 * @param {(string | undefined)[]} texts
 */
async function shows(page, selector, texts) {
  const read = () => page.locator(selector).allTextContents();
  await until(`${selector} shows ${texts}`, async () => JSON.stringify(await read()) === JSON.stringify(texts)).catch(
    async () => assert.deepEqual(await read(), texts),
  );
}

/**
 * Clicks a button, confirms, and waits for the outcome.
 * @param {Page} page
 * @param {string} name
 * @param {string} outcome
 */
async function perform(page, name, outcome) {
  await page.locator("#detail").getByRole("button", { name }).click();
  await page.locator("#confirm-yes").click();
  await page.locator("#notices .note", { hasText: outcome }).getByRole("button").click();
}

const NAMES = "#rows .name";
const LEADER = "#detail dd b";

test("each button does its job after a confirmation, and the history agrees with the work's own record", async (context) => {
  const { rig, link } = await billing(context, ["a", "b", "c"]);
  const page = await rig.open(link);
  await page.getByRole("button", { name: "Pause" }).click();
  await page.getByRole("button", { name: "Cancel" }).click();

  await perform(page, "Transfer here: c", "c took over default/billing from a");
  await shows(page, LEADER, ["c"]);
  await perform(page, "Step down", "took over default/billing from c");
  await perform(page, "Pause", "Paused default/billing");
  await shows(page, "#rows .badge", ["paused"]);
  await perform(page, "Resume", "Resumed default/billing");

  await until("the fourth work runs", () => rig.spans().length === 4);
  const spans = rig.spans();
  spans.reduce((old, next) => (assert(old.last < next.first && old.token < next.token, "the work overlapped"), next));
  spans.reverse();
  await shows(
    page,
    "tr:has(.why) td:first-child",
    spans.map(({ id }) => id),
  );
  await shows(
    page,
    "tr:has(.why) td:last-child",
    spans.map(({ token }) => String(token)),
  );
  const reasons = await page.locator(".why").allTextContents();
  assert.deepEqual(
    reasons.map((reason) => reason.split("@")[0]),
    ["leading", "paused by oncall", "transferred by oncall", "transferred by oncall"],
  );
  const widths = await page.locator(".timeline .bar").evaluateAll((bars) => bars.map((bar) => bar.clientWidth));
  assert.equal(widths.length, 7, "four leaderships and three gaps");
  assert(widths.some((width) => width > 20));
});

test("it works by keyboard alone, and keeps the focus while the page changes", async (context) => {
  const { rig, link } = await billing(context, ["a", "b"]);
  const page = await rig.open(link);
  const focused = () => page.evaluate(() => document.activeElement?.textContent);
  await page.locator("#detail button:enabled", { hasText: "Pause" }).waitFor();
  for (const key of ["/", "b", "i", "ArrowDown", "Enter"]) await page.keyboard.press(key);
  await page.locator("#detail:focus").waitFor();
  await page.keyboard.press("Tab");
  assert.equal(await focused(), "Step down");
  await page.keyboard.press("Enter");
  assert.equal(await focused(), "Cancel");
  for (const key of ["Tab", "Enter"]) await page.keyboard.press(key);
  await shows(page, LEADER, ["b"]);

  await page.keyboard.press("Escape");
  await page.locator(".row:focus").waitFor();
  await rig.verb("step-down", "--name", "billing");
  await shows(page, ".row:focus .id", ["a"]);
});

test("the troubled come first, filters narrow the list, and names stay text", async (context) => {
  const { rig, link } = await billing(context, ["a", "b"], ["default", "shop"]);
  const [name, id] = ['<img src=x> "%/#é', "<script>alert(1)</script>"];
  const [gone] = await Promise.all([rig.candidate("z", "zombie"), rig.candidate(id, name, "shop")]);
  await gone.stop();
  const page = await rig.open(link);
  await shows(page, NAMES, ["default/zombie", `shop/${name}`, "default/billing"]);
  await shows(page, "#rows .badge", ["no candidates", "no standby"]);

  await page.getByLabel("Namespace").selectOption("default");
  await shows(page, NAMES, ["default/zombie", "default/billing"]);
  await page.getByLabel("Namespace").selectOption("");
  await page.getByLabel("Search").fill("SCRIPT");
  await shows(page, NAMES, [`shop/${name}`]);
  await page.locator(".row").click();
  await page.reload();
  await shows(page, LEADER, [id]);
  await perform(page, "Pause", `The work of ${id} has stopped`);
  assert.equal(await page.locator("body script, body img:not(h1 img)").count(), 0);
});

test("it says when its data is stale, keeps the last of it, and recovers", async (context) => {
  const { rig, redis, server, link } = await billing(context, ["a"]);
  const page = await rig.open(link);
  await shows(page, LEADER, ["a"]);
  redis.child.kill("SIGSTOP");
  await page.locator("#stale", { hasText: /Out of date.*majority of Redis/ }).waitFor();
  await shows(page, "#nodes .badge", ["down"]);
  await shows(page, LEADER, ["a"]);
  assert(await page.getByRole("button", { name: "Pause" }).isDisabled());
  redis.child.kill("SIGCONT");
  await shows(page, "#pulse", ["live"]);

  server.child.kill("SIGSTOP");
  await page.locator("#stale", { hasText: "gone silent" }).waitFor();
  await server.stop();
  await page.locator("#stale", { hasText: "does not answer" }).waitFor();
});

test("what ended while the page was cut off goes from it, even if Redis is down when it reconnects", async (context) => {
  const { rig, link } = await billing(context, ["a"]);
  const page = await rig.open(link);
  await shows(page, NAMES, ["default/billing"]);
  const { origin, hash } = new URL(link);
  const live = await fetch(`${origin}/api/live`, { headers: { authorization: `Bearer ${hash.split("=")[1]}` } });
  let text = "";
  for await (const chunk of live.body?.pipeThrough(new TextDecoderStream()) ?? [])
    if ((text += chunk).includes("\n")) break;
  const full = JSON.parse(text.split("\n")[0] ?? "");

  let frames = [full];
  await page.route("**/api/live", (route) =>
    route.fulfill({ body: frames.map((frame) => `${JSON.stringify(frame)}\n`).join("") }),
  );
  await page.reload();
  await shows(page, NAMES, ["default/billing"]);
  frames = ["Redis is down", null].map((problem) => ({ ...full, changed: {}, problem }));
  await shows(page, NAMES, []);
});

test("without the token there is only a sign-in, and another origin can neither act nor frame", async (context) => {
  const { rig, link } = await billing(context, ["a"]);
  const [address = "", token = ""] = link.split("#token=");
  const page = await rig.open(address);
  await page.getByLabel("Token").fill("wrong");
  await Promise.all([page.waitForEvent("load"), page.keyboard.press("Enter")]);
  await page.getByLabel("Token").fill(token);
  assert.equal(await page.locator(".row").count(), 0);
  await Promise.all([page.waitForEvent("load"), page.keyboard.press("Enter")]);
  await shows(page, LEADER, ["a"]);
  assert.equal((await rig.open(link)).url(), address, "the token has left the address bar");

  const site = createServer((_, response) =>
    response.setHeader("content-type", "text/html").end(`<iframe src="${link}"></iframe>`),
  );
  const other = await browser.newPage();
  rig.undo.push(
    () => site.close(),
    () => other.context().close(),
  );
  await other.goto(`http://127.0.0.1:${await listen(site)}/`);
  const body = JSON.stringify({ namespace: "default", name: "billing", verb: "pause" });
  const call = {
    method: "POST",
    body,
    headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
  };
  await assert.rejects(other.evaluate(({ address, call }) => fetch(`${address}api/action`, call), { address, call }));
  assert.equal(await other.frames()[1]?.locator("#top").count(), 0);
  assert.equal(JSON.parse(await rig.verb("status", "--name", "billing", "-o", "json")).state, "led");
});

test("it fits a phone, and follows the choice of light or dark", async (context) => {
  const { rig, link } = await billing(context, ["a", "b".repeat(200)]);
  const page = await rig.open(link, { viewport: { width: 360, height: 700 }, isMobile: true, hasTouch: true });
  const overflows = () =>
    page.evaluate(() =>
      [...document.querySelectorAll("html, #scroller, #detail")].some((part) => part.scrollWidth > part.clientWidth),
    );
  await page.locator(".row").waitFor();
  assert(!(await overflows()));
  await page.locator(".row").tap();
  await perform(page, "Step down", "took over");
  await shows(page, LEADER, ["b".repeat(200)]);
  assert(!(await overflows()));
  await page.getByRole("link", { name: "All elections" }).tap();
  await page.locator(".row").waitFor();

  const redness = () => page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)));
  assert((await redness()) > 200);
  await page.emulateMedia({ colorScheme: "dark" });
  assert((await redness()) < 50);
});

test("with 1,000 elections it draws a page of them, finds any, and shows a change", async (context) => {
  const { rig, link } = await billing(context, ["a", "b"]);
  const copy = `local p = 'tenure:{default}:'
    for i = 1, 999 do
      for _, kind in ipairs({ 'lock:', 'alive:', 'cards:', 'history:' }) do redis.call('COPY', p .. kind .. 'billing', p .. kind .. 'a-' .. i) end
      redis.call('HSET', p .. 'ledger', ':a-' .. i, redis.call('HGET', p .. 'ledger', ':billing'))
    end`;
  execFileSync("redis-cli", ["-p", `${rig.port}`, "EVAL", copy, "0"]);
  const page = await rig.open(link);
  await shows(page, "#summary", ["1,000 elections"]);
  assert.equal(await page.locator(".row").count(), 100);
  await page.getByRole("button", { name: "Show more (900 left)" }).click();
  assert.equal(await page.locator(".row").count(), 200);

  await rig.verb("pause", "--name", "billing");
  await shows(page, "#rows li:first-child .name, #rows .badge", ["default/billing", "paused"]);
  await page.getByLabel("Search").fill("a-999");
  await shows(page, NAMES, ["default/a-999"]);
});

test("the demo shows elections and a lock, obeys the buttons, and fails over by itself", async (context) => {
  const rig = new Rig(context, browser);
  const page = await rig.open((await rig.console(["demo", "--console"])).match);
  await shows(page, "#rows li:last-child .name, #rows li:last-child .badge", ["demo/schema-migration", "lock"]);
  await page.locator(".row", { hasText: "scheduler" }).click();
  await perform(page, "Pause", "Paused demo/scheduler");
  await page.locator(".row", { hasText: "billing" }).click();
  await page.locator(".why", { hasText: "released" }).first().waitFor();
});
