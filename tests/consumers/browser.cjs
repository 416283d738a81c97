// Uses pages in Chromium as a reader would. tests/spec/browser_spec.lua writes them into FOLDER.
// usage: node tests/consumers/browser.cjs CHROMIUM FOLDER
// Prints one JSON list of {name, problem}; `problem` is there only for a case that failed.
const assert = require("node:assert/strict");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

const [executablePath, folder] = process.argv.slice(2);
const ROW_HEIGHT = 20;
const cases = [];
const it = (name, file, body) => cases.push({ name, file, body });

const text = async (page, selector) =>
  (await page.locator(selector).first().innerText()).replace(/\s+/g, " ");
const status = (page) => text(page, ".flame .status");
const firstTable = (page) => page.locator(".table").first();
const shownNames = (page) =>
  firstTable(page).locator("tbody tr:visible td:nth-child(3)").allInnerTexts();
const neighbours = async (page, list) =>
  (await page.getByRole("list", { name: list }).getByRole("button").allInnerTexts()).map((item) =>
    item.replace(/\s+/g, " "),
  );

async function clickBox(page, share, depth) {
  const canvas = page.locator("canvas");
  const { width } = await canvas.boundingBox();
  await canvas.click({ position: { x: width * share, y: (depth + 0.5) * ROW_HEIGHT } });
}

async function matched(page, pattern) {
  await page.getByLabel("Search frames").fill(pattern);
  return page.locator(".matched, #matched").textContent();
}

it("summarises the trace with its warnings and filters", "filtered.html", async (page) => {
  assert.match(
    await text(page, "section"),
    /total 66.0 ms of cpu.* view thread reader .*3 records were lost/,
  );
});

it("zooms the flame graph, and back", "shop.html", async (page) => {
  await clickBox(page, 0.8, 2);
  assert.equal(await status(page), "draw libdraw.so total 30.0 ms (30.0%), self 0 ns (0.0%)");
  await clickBox(page, 0.05, 3);
  assert.match(await status(page), /^copy libc.so total 30.0 ms/);
  await page.getByRole("button", { name: "Reset zoom" }).click();
  await clickBox(page, 0.05, 3);
  assert.match(await status(page), /^scan shop total 30.0 ms/);
});

it("moves and zooms by keyboard", "shop.html", async (page) => {
  await page.locator("canvas").focus();
  for (const key of ["ArrowDown", "ArrowDown", "ArrowRight", "Enter"])
    await page.keyboard.press(key);
  assert.match(await status(page), /^draw /);
  assert.ok(await page.getByRole("button", { name: "Reset zoom" }).isVisible());
  for (const key of ["Escape", "/", "s", "c"]) await page.keyboard.press(key);
  assert.ok(await page.getByRole("button", { name: "Reset zoom" }).isHidden());
  assert.equal(await text(page, ".matched"), "Matched 30.0%");
});

it("searches, and counts nested matches once", "shop.html", async (page) => {
  assert.equal(await matched(page, "parse"), "Matched 60.0%");
  assert.equal(await matched(page, "^(parse|copy)$"), "Matched 90.0%");
  assert.equal(await matched(page, "(unclosed"), "Matched 0.0%");
});

it("switches direction, thread and metric", "shop.html", async (page) => {
  await page.getByRole("button", { name: "Bottom up" }).click();
  await clickBox(page, 0.1, 1);
  assert.equal(await status(page), "copy libc.so total 50.0 ms (50.0%)");
  await page.getByLabel("Thread", { exact: true }).selectOption("2 painter");
  assert.equal(await text(page, ".flame .caption"), "100% = 34.0 ms of cpu");
  await page.getByLabel("Metric").selectOption("samples");
  assert.equal(await text(page, ".flame .caption"), "100% = 2 samples");
});

it("sorts a table by value, and filters it", "shop.html", async (page) => {
  const total = firstTable(page).getByRole("button", { name: "total" });
  await total.click();
  assert.deepEqual((await shownNames(page)).slice(0, 3), ["main", "parse", "copy"]);
  await total.press("Enter");
  assert.equal((await shownNames(page))[0], "(no stack)");
  await firstTable(page).getByRole("button", { name: "name" }).click();
  assert.deepEqual(await shownNames(page), ["(no stack)", "copy", "draw", "main", "parse", "scan"]);
});

it("filters rows that do not show yet", "many.html", async (page) => {
  assert.equal((await shownNames(page)).length, 25);
  await page.getByLabel("Filter rows").fill("^f[12]$");
  assert.deepEqual(await shownNames(page), ["f2", "f1"]);
  await page.getByLabel("Filter rows").fill("");
  await page.getByRole("button", { name: "Show more" }).click();
  assert.equal((await shownNames(page)).length, 100);
});

it("follows a caller", "shop.html", async (page) => {
  await firstTable(page).getByRole("cell", { name: "scan" }).click();
  assert.deepEqual(await neighbours(page, "Callers"), ["parse 30.0 ms (30.0%)"]);
  await page.getByRole("list", { name: "Callers" }).getByRole("button").click();
  assert.equal(await text(page, "aside h3"), "parse");
  assert.deepEqual(await neighbours(page, "Callers"), [
    "main 60.0 ms (60.0%)",
    "parse 20.0 ms (20.0%)",
  ]);
  assert.equal((await neighbours(page, "Callees"))[0], "scan 30.0 ms (30.0%)");
  await page.getByRole("button", { name: "Find in flame graph" }).click();
  assert.equal(await text(page, ".matched"), "Matched 60.0%");
});

it("has a lane for each thread", "shop.html", async (page) => {
  const labels = await page.locator(".chart .label").allTextContents();
  assert.deepEqual(labels.slice(1), ["1 reader66.0 ms", "2 painter34.0 ms"]);
});

it("has live memory and its peak", "heap.html", async (page) => {
  assert.equal(
    await text(page, ".label:has-text('Live')"),
    "Live 1.00 KiB at the end peak 4.00 KiB at 2.00 µs",
  );
});

it("shows what only the baseline has", "difference.html", async (page) => {
  await clickBox(page, 0.9, 2);
  assert.equal(await status(page), "draw libdraw.so from 30.0 ms to 0 ns (-100.0%)");
});

it("is dark on request", "shop.html", async (page) => {
  const paper = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await paper();
  await page.emulateMedia({ colorScheme: "dark" });
  assert.notEqual(await paper(), light);
  await page.getByLabel("Switch between light and dark").click();
  assert.equal(await paper(), light);
});

it("keeps names as text", "awkward.html", async (page) => {
  const names = await shownNames(page);
  for (const name of [
    "</script><b>",
    'a"b\\',
    "=1+1",
    "-[NSView draw:]",
    "\\x1b[31mred\\x1b]0;title\\x07",
  ]) {
    assert.ok(names.includes(name), name);
    await firstTable(page).getByRole("cell", { name }).first().click();
    assert.equal(await text(page, "aside h3"), name);
    await page.getByLabel("Thread", { exact: true }).selectOption(name);
    await clickBox(page, 0.5, 2);
    assert.equal(await text(page, ".flame .status b"), name);
  }
  assert.equal(await page.locator("img, td b").count(), 0);
});

it("zooms and searches an SVG file", "shop.svg", async (page) => {
  const box = (name) =>
    page
      .locator("#boxes > svg")
      .filter({ hasText: new RegExp(`^${name}\\s`) })
      .first();
  assert.equal(await matched(page, "^(parse|copy)$"), "Matched 90.0%");
  await box("draw").click();
  assert.equal(await box("draw").getAttribute("width"), "100%");
  assert.ok(await box("parse").isHidden());
  await box("\\(all\\)").click();
  assert.equal(await box("parse").getAttribute("width"), "60%");
});

it("keeps names as text in an SVG file", "awkward.svg", async (page) => {
  const labels = await page.locator("#boxes text").allTextContents();
  for (const name of ["</script><b>", 'a"b\\', "]]><!--&amp;", "größe\\uffff"])
    assert.ok(labels.includes(name), name);
  assert.equal(await page.locator("parsererror, img").count(), 0);
});

/** Every case also fails on a console message, an exception or a request for anything else. */
async function run(page, { name, file, body }) {
  const address = pathToFileURL(`${folder}/${file}`).href;
  const faults = [];
  page.removeAllListeners();
  page.on("console", (message) => faults.push(message.text()));
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("request", (request) => request.url() !== address && faults.push(request.url()));
  try {
    await page.goto(address);
    await body(page);
    assert.deepEqual(faults, []);
    return { name };
  } catch (error) {
    return { name, problem: [error.stack, ...faults].join("\n") };
  }
}

(async () => {
  const browser = await chromium.launch({ executablePath });
  const page = await browser.newPage({ offline: true });
  page.setDefaultTimeout(15000);
  const results = [];
  for (const one of cases) results.push(await run(page, one));
  await browser.close();
  console.log(JSON.stringify(results));
})();
