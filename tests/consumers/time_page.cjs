// Times a page in Chromium, for `make bench`.
// usage: node tests/consumers/time_page.cjs CHROMIUM PAGE
// Prints {bytes, load, selection}. Times are in milliseconds: the best of three loads, until the
// panels are drawn, and the median over choosing each of the busiest threads and all of them again.
const fs = require("node:fs");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

const [executablePath, file] = process.argv.slice(2);

function timeSelections() {
  const times = [];
  for (const lane of [...document.querySelectorAll(".lanes .label")].slice(0, 5)) {
    for (let click = 0; click < 2; click++) {
      const start = performance.now();
      lane.click();
      document.body.getBoundingClientRect(); // lays the page out
      times.push(performance.now() - start);
    }
  }
  return times.sort((a, b) => a - b)[times.length >> 1];
}

(async () => {
  const browser = await chromium.launch({ executablePath });
  const page = await browser.newPage({ offline: true });
  let load = Infinity;
  for (let run = 0; run < 3; run++) {
    await page.goto("about:blank");
    await page.goto(pathToFileURL(file).href);
    await page.waitForSelector("body.ready");
    const ready = await page.evaluate(() => performance.getEntriesByName("ready")[0].startTime);
    load = Math.min(load, ready);
  }
  const selection = await page.evaluate(timeSelections);
  await browser.close();
  console.log(JSON.stringify({ bytes: fs.statSync(file).size, load, selection }));
})();
