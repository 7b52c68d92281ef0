// Takes docs/console.png, of the demo: `npm run screenshot`.

import { test } from "node:test";
import { Rig, launch, until } from "./rig.js";

await test("the screenshot", async (context) => {
  const browser = await launch();
  const rig = new Rig(context, browser);
  rig.undo.push(() => browser.close());
  const demo = await rig.console(["demo", "--console"]);
  const page = await rig.open(demo.match, { viewport: { width: 1280, height: 720 }, deviceScaleFactor: 1.5 });
  const perform = async (/** @type {string} */ election, /** @type {string} */ name) => {
    await page.locator(".row", { hasText: election }).click();
    await page.locator("#detail h2", { hasText: election }).waitFor();
    await page.locator("#detail").getByRole("button", { name }).first().click();
    await page.locator("#confirm-yes").click();
    await page.locator("#notices .good button").click();
  };
  await perform("outbox-relay", "Pause");
  await perform("billing", "Transfer here");
  await until("there is some history", async () => (await page.locator(".why").count()) >= 5);
  await page.waitForTimeout(4000);
  await page.screenshot({ path: "../../docs/console.png" });
});
