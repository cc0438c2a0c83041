// Usage: node demo.js URL [SCREENSHOT]. With a file name, it waits two minutes and saves a screenshot.

import { withConsole } from "./browser.js";

await withConsole(async (page) => {
  for (const line of ["#rate-chart .won", "#stock-chart .held", "#latency-chart .p99"]) {
    await page.locator(`${line} polyline`).waitFor({ state: "attached" });
  }
  await page.locator("#events", { hasText: "claim.held" }).waitFor();
  if (process.argv[3]) {
    await page.waitForTimeout(118_000);
    await page.fill("#query", "order-4200");
    await page.press("#query", "Enter");
    await page.locator("#found > *").waitFor();
    await page.screenshot({ path: process.argv[3] });
  }
});
