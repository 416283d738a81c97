// Uses pages in Chromium as a reader would. tests/spec/browser_spec.lua writes them into FOLDER.
// usage: node tests/consumers/browser.cjs CHROMIUM FOLDER PROFSH
// Prints one JSON list of {name, problem}; `problem` is there only for a case that failed.
const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");
const readPage = require("./read_page.cjs");

const [executablePath, folder, profsh] = process.argv.slice(2);
const WINDOW = { width: 1280, height: 1400 };
const ROW_HEIGHT = 20;
const cases = [];
const it = (name, file, body) => cases.push({ name, file, body });

const text = async (page, selector) =>
  (await page.locator(selector).first().innerText()).replace(/\s+/g, " ");
const texts = async (locator) =>
  (await locator.allInnerTexts()).map((item) => item.replace(/\s+/g, " ").trim());
const status = async (page) => (await text(page, ".stacks .status")).replace(/ Focus Hide.*/, "");
const heading = (page) => text(page, ".heading");
const link = (page) => page.evaluate(() => location.hash);
const functionRows = (page) => texts(page.locator(".functions tbody tr"));
const functionNames = (page) => page.locator(".functions tbody b").allInnerTexts();
const neighbours = (page, name) => texts(page.getByRole("list", { name }).getByRole("button"));
const click = (within, name) => within.getByRole("button", { name, exact: true }).click();
const lane = (page, name) => page.locator(".lane .label").filter({ hasText: name });
const ready = (page) => page.waitForSelector("body.ready");

async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

async function clickBox(page, share, depth, options = {}) {
  const canvas = page.locator("canvas").first();
  const { width } = await canvas.boundingBox();
  const position = { x: width * share, y: (depth + 0.5) * ROW_HEIGHT };
  await canvas.click({ position, ...options });
}

async function matched(page, pattern) {
  await page.getByLabel("Search frames").fill(pattern);
  return page.locator(".matched, #matched").textContent();
}

/** The total that the page's command gives when a shell runs it. */
async function totalOfCommand(page) {
  const command = await page.locator(".command code").textContent();
  const script = `profsh() { "$0" "$@" --format json; }; ${command}`;
  return JSON.parse(execFileSync("sh", ["-c", script, profsh], { stdio: "pipe" })).total;
}

for (const { name, file, views } of JSON.parse(fs.readFileSync(`${folder}/views.json`, "utf8"))) {
  it(name, file, async (page) => {
    for (const { link, expected, total } of views) {
      const seen = await page.evaluate(`(${readPage})(window, ${JSON.stringify(link)})`);
      assert.deepEqual({ link, ...seen }, { link, ...expected });
      assert.equal(await totalOfCommand(page), total, link);
    }
  });
}

it("summarises the trace with its warnings and filters", "filtered.html", async (page) => {
  assert.match(
    await text(page, "section"),
    /total 66.0 ms of cpu.* view thread reader .*3 records were lost/,
  );
});

it("has every panel follow a thread, and adds one with Shift", "shop.html", async (page) => {
  assert.deepEqual(await texts(page.locator(".lanes .label")), [
    "reader 66.0 ms",
    "painter 34.0 ms",
  ]);
  await lane(page, "painter").click();
  assert.equal(await heading(page), "100% = 34.0 ms of cpu");
  assert.deepEqual(await functionNames(page), ["copy", "(no stack)", "draw", "main"]);
  assert.deepEqual(await neighbours(page, "Callers"), ["draw 30.0 ms 88.2%"]);
  assert.equal(await matched(page, "copy"), "Matched 88.2%");
  await lane(page, "reader").click({ modifiers: ["Shift"] });
  assert.equal(await link(page), "#thread=painter&thread=reader&search=copy");
  assert.equal(await heading(page), "100% = 100 ms of cpu");
});

it("takes a range of time from a drag, or from the keyboard", "shop.html", async (page) => {
  const { x, y, width } = await page.locator(".overview .plot").boundingBox();
  await page.mouse.move(x + width * 0.25, y + 5); // the events are at 1, 2 ... 7 ms
  await page.mouse.down();
  await page.mouse.move(x + width * 0.75, y + 5);
  await page.mouse.up();
  assert.equal(await link(page), "#from=2.5ms&to=5.5ms");
  assert.equal(await heading(page), "100% = 55.0 ms of cpu");
  await page.getByLabel("To time").fill("4ms");
  await press(page, "Enter");
  assert.deepEqual(await texts(page.locator(".lanes .label")), ["reader 20.0 ms", "painter 0 ns"]);
});

it("keeps its view in the link, over a reload and with Back", "shop.html", async (page) => {
  const controls = async () => [
    await heading(page),
    await page.getByLabel("Metric").inputValue(),
    await text(page, "[aria-label=Thread] :checked"),
    await text(page, ".lane [aria-pressed=true] b"),
    await text(page, ".stacks [aria-pressed=true]"),
    await page.getByLabel("Search frames").inputValue(),
  ];
  const plain = ["100% = 100 ms of cpu", "cpu", "All threads", "All threads", "Top down", ""];
  const narrowed = ["100% = 2 samples", "samples", "painter", "painter", "Bottom up", "dr"];
  await page.getByLabel("Thread", { exact: true }).selectOption("painter");
  await page.getByLabel("Metric").selectOption("samples");
  await click(page, "Bottom up");
  await page.getByLabel("Search frames").pressSequentially("dr");
  assert.equal(await link(page), "#thread=painter&metric=samples&search=dr&view=bottom-up");
  await page.reload();
  await ready(page);
  assert.deepEqual(await controls(), narrowed);
  await page.goBack();
  assert.deepEqual(await controls(), narrowed.with(-1, ""));
  for (let step = 0; step < 3; step++) await page.goBack();
  assert.deepEqual(await controls(), plain);
  await page.goForward();
  assert.equal(await heading(page), "100% = 34.0 ms of cpu");
});

const BAD_LINK = "#metric=%3Cb%3E&from=soon&thread=%3Cimg%20src%3Dx%3E&callers=%3Cimg%3E&zoom=9.x";
it("says what it cannot do in a link, as text", `shop.html${BAD_LINK}`, async (page) => {
  assert.deepEqual(await texts(page.locator(".view-summary li")), [
    "The link's from=soon is not understood, and is left out.",
    "These events have no metric '<b>'.",
    "These events have no thread '<img src=x>'.",
  ]);
  assert.equal(await text(page, ".command code"), "--thread '<img src=x>'");
  assert.equal(await page.locator("img").count(), 0);
});

it("copies its command", "sqlite.html#from=0.5s", async (page) => {
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await click(page, "Copy the command");
  const copied = await page.evaluate(() => navigator.clipboard.readText());
  assert.match(copied, /^profsh top \S+sqlite.perf.txt.gz --from 500ms$/);
});

it("zooms the flame graph, and back", "shop.html", async (page) => {
  await clickBox(page, 0.8, 2);
  assert.equal(await status(page), "draw libdraw.so total 30.0 ms (30.0%); self 0 ns (0.0%)");
  await page.reload();
  await ready(page);
  await clickBox(page, 0.05, 3);
  assert.match(await status(page), /^copy libc.so total 30.0 ms/);
  await click(page, "Reset zoom");
  await clickBox(page, 0.05, 3);
  assert.match(await status(page), /^scan shop total 30.0 ms/);
  await click(page, "Bottom up");
  await clickBox(page, 0.4, 2);
  assert.equal(await status(page), "parse shop total 20.0 ms (20.0%)");
});

it("moves, zooms and focuses by keyboard", "shop.html", async (page) => {
  const reset = page.getByRole("button", { name: "Reset zoom" });
  await page.locator("canvas").focus();
  await press(page, "ArrowDown", "ArrowDown", "ArrowRight", "Enter");
  assert.match(await status(page), /^draw /);
  assert.ok(await reset.isVisible());
  await press(page, "Escape");
  assert.ok(await reset.isHidden());
  await press(page, "ArrowDown", "ArrowDown", "f", "/", "s", "c");
  assert.equal(await link(page), "#focus=parse&search=sc");
  assert.equal(await text(page, ".matched"), "Matched 50.0%");
});

it("hides, excludes and shows callers from a frame", "shop.html", async (page) => {
  const choose = async (share, action) => {
    await clickBox(page, share, 2, { button: "right" });
    await click(page.locator(".menu"), action);
  };
  await choose(0.8, "Callers");
  assert.equal(await text(page, "aside h3"), "draw");
  await choose(0.8, "Exclude");
  await choose(0.1, "Hide");
  assert.equal(await heading(page), "100% = 70.0 ms of cpu");
  assert.equal((await functionRows(page))[2], "16.0 ms 22.9% 66.0 ms 94.3% main shop");
  await click(page, "Remove exclude draw");
  assert.equal(await link(page), "#hide=parse&callers=draw");
});

it("charts calls in time order", "calls.html#view=chart", async (page) => {
  await clickBox(page, 0.2, 2);
  assert.equal(await status(page), "step total 2.50 µs (25.0%); at 2.00 µs for 2.50 µs");
  await press(page, "ArrowRight");
  assert.equal(await status(page), "step total 1.00 µs (10.0%); at 5.00 µs for 1.00 µs");
  await press(page, "Enter");
  assert.equal(await link(page), "#from=5us&to=6us&view=chart");
});

it("has a call tree that expands", "shop.html#view=tree", async (page) => {
  const names = () => page.locator("[role=treeitem] b").allInnerTexts();
  assert.deepEqual(await names(), ["main", "parse", "scan", "parse", "draw"]);
  await page.getByRole("treeitem").last().click();
  await press(page, "ArrowDown");
  assert.match(await status(page), /^copy libc.so total 30.0 ms/);
  await press(page, "Home", "ArrowLeft");
  assert.deepEqual(await names(), ["main"]);
});

it("searches, counts nested matches once, and steps through them", "shop.html", async (page) => {
  assert.equal(await matched(page, "parse"), "Matched 60.0%");
  assert.equal(await matched(page, "^(parse|copy)$"), "Matched 90.0%");
  assert.equal(await matched(page, "(unclosed"), "Matched 0.0%");
  await matched(page, "copy");
  for (const [position, cost] of [
    [1, 30],
    [2, 20],
    [1, 30],
  ]) {
    await press(page, "Enter");
    assert.equal(await text(page, ".position"), `${position} of 2`);
    assert.ok((await status(page)).startsWith(`copy libc.so total ${cost}.0 ms`));
  }
});

it("searches for a name as it is shown", "names.html", async (page) => {
  assert.equal(await matched(page, "byte[]"), "Matched 12.5%");
  assert.equal(await matched(page, "k$Node"), "Matched 12.5%");
  assert.equal(await matched(page, "e[]"), "Matched 37.5%");
  assert.equal(await matched(page, "/^byte/"), "Matched 100.0%");
});

it("sorts the functions", "shop.html", async (page) => {
  await click(page.locator(".functions"), "total");
  assert.deepEqual((await functionNames(page)).slice(0, 3), ["main", "parse", "copy"]);
  await click(page.locator(".functions"), "function");
  assert.deepEqual((await functionNames(page)).slice(0, 3), ["(no stack)", "copy", "draw"]);
});

it("sorts a table by value, and filters rows that do not show yet", "many.html", async (page) => {
  const names = () => page.locator("tbody tr:visible td:nth-child(3)").allInnerTexts();
  assert.equal((await names()).length, 25);
  await page.getByLabel("Filter rows").fill("^f(1|2|10)$");
  assert.deepEqual(await names(), ["f10", "f2", "f1"]);
  await click(page, "total");
  await press(page, "Enter");
  assert.deepEqual(await names(), ["f1", "f2", "f10"]);
  await page.getByLabel("Filter rows").fill("");
  await click(page, "Show more");
  assert.equal((await names()).length, 100);
});

it("follows a caller, and the trail back", "shop.html", async (page) => {
  await page.locator(".functions tr").filter({ hasText: "scan" }).click();
  assert.deepEqual(await neighbours(page, "Callers"), ["parse 30.0 ms 30.0%"]);
  await page.getByRole("list", { name: "Callers" }).getByRole("button").click();
  assert.deepEqual(await neighbours(page, "Callers"), [
    "main 60.0 ms 60.0%",
    "parse 20.0 ms 20.0%",
  ]);
  assert.equal((await neighbours(page, "Callees"))[0], "scan 30.0 ms 30.0%");
  await click(page.getByLabel("Trail"), "scan ›");
  assert.equal(await text(page, "aside h3"), "scan");
});

it("has live memory and its peak", "memory.html", async (page) => {
  assert.equal(
    await text(page, ".chart .label:has-text('Live')"),
    "Live 1.00 KiB at the end peak 4.00 KiB at 2.00 µs",
  );
});

it("has memory over time follow the view", "memory.html", async (page) => {
  const labels = async (hash) => {
    await page.evaluate((next) => {
      history.pushState(null, "", next);
      dispatchEvent(new Event("popstate"));
    }, hash);
    return (await texts(page.locator(".chart .label"))).join("; ").replace(/ up to .*/, "");
  };
  for (const [hash, live, allocated] of [
    ["#exclude=kept", "0 B at the end peak 3.00 KiB at 2.00 µs", "3.01 KiB"],
    ["#thread=2", "0 B at the end peak 8 B at 9.00 µs", "8 B"],
    ["#to=2001ns", "4.00 KiB at the end peak 4.00 KiB at 2.00 µs", "4.00 KiB"],
    [
      "#from=1500ns&to=3us&metric=alloc_count",
      "0 B at the end peak 3.00 KiB at 2.00 µs",
      "3.00 KiB",
    ],
    ["#", "1.00 KiB at the end peak 4.00 KiB at 2.00 µs", "4.01 KiB"],
  ])
    assert.equal(await labels(hash), `Live ${live}; Allocated ${allocated}`, hash);
  assert.equal(await page.locator(".divider + section .chart").count(), 0);
});

it("of a range has no release after its end", "memory-cut.html", async (page) => {
  await page.getByLabel("From time").fill("1500ns");
  await press(page, "Enter");
  assert.match(await text(page, ".chart .label"), /^Live 3.00 KiB at the end/);
});

it("of a difference names both inputs, and signs its changes", "difference.html", async (page) => {
  assert.match(await text(page, ".sides"), /^Before \S+old.folded After \S+new.folded$/);
  assert.equal(await heading(page), "From 9 to 10 samples: +1, +11.1%");
  assert.deepEqual((await functionRows(page)).slice(0, 3), [
    "-6 -100.0% -6 -100.0% gone",
    "+4 +400.0% +4 +400.0% grew",
    "+3 new +3 new new",
  ]);
  await clickBox(page, 0.1, 2);
  assert.match(await status(page), /^gone total -6 \(-100.0%\), from 6 to 0;/);
});

it("of a heap dump leads with the suspects, and speaks of classes", "heap.html", async (page) => {
  const titles = await page.locator("h2").allInnerTexts();
  assert.match(titles.join("\n"), /^Suspects.*\nSuspect 1: the path from a root to /);
  assert.match(await text(page, ".functions"), /^Classes .* shallow retained class .* Holders /);
  assert.doesNotMatch(await text(page, "main"), /function|caller|callee/i);
});

it("is exact with 500,000 events", "large.html#thread=2&from=2us&to=1000003us", async (page) => {
  assert.equal(await page.locator(".view-summary li").count(), 0);
  assert.equal(
    await page.locator(".functions .amount").nth(2).getAttribute("title"),
    "300,001,000 ns",
  );
});

it(
  "of more keeps exact totals by step, and says so",
  "stepped.html#from=7ms&to=1s",
  async (page) => {
    assert.match(await text(page, ".view-summary li"), /^Approximate ?Time is in steps of 5.00 ms/);
    assert.equal(await text(page, ".command code"), "--from 5ms --to 1s");
    assert.equal(
      await page.locator(".functions .amount").nth(2).getAttribute("title"),
      "597,000,000 ns",
    );
  },
);

it("merges the lightest stacks, and says what that costs", "pruned.html", async (page) => {
  assert.match(await text(page, ".view-summary li"), /lightest stacks are merged/);
  assert.equal((await functionRows(page))[0], "50.0 ms 50.0% 50.0 ms 50.0% copy libc.so");
  await lane(page, "painter").click();
  assert.equal(await heading(page), "100% = 34.0 ms of cpu");
  assert.equal((await functionNames(page))[0], "(lighter calls)");
  assert.equal(await matched(page, "main"), "Matched at least 88.2%");
});

it("of very many threads is still exact for all of them", "crowd.html", async (page) => {
  assert.equal(await matched(page, "/^f[0-9]$/"), "Matched 1.5%");
  await page.getByLabel("Thread", { exact: true }).selectOption("thread 1000");
  assert.equal(await heading(page), "100% = 620 samples");
  assert.equal(await text(page, ".matched"), "Matched at least 0.0%");
});

it("reaches the end of a very deep stack", "deep.html#search=g", async (page) => {
  await click(page, "Next match");
  assert.equal(await status(page), "g total 1 (100.0%); self 1 (100.0%)");
});

it("of nothing is still drawn", "empty.html", async (page) => {
  assert.equal(await heading(page), "100% = 0 ns of cpu");
});

it("shares a view among the pictures of one trace only", "pictures.html", async (page) => {
  await lane(page, "painter").click();
  assert.deepEqual(await functionNames(page), ["copy", "(no stack)", "draw", "main"]);
  await page.getByLabel("Search frames").last().fill("scan");
  assert.equal(await link(page), "#thread=painter&2.search=scan");
  assert.equal(await page.locator(".matched").last().innerText(), "Matched 50.0%");
});

it("has readable names at 400 pixels", "sqlite.html", async (page) => {
  await page.setViewportSize({ width: 400, height: 800 });
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 400);
  for (const cell of [".functions td.text", ".table td.text"]) {
    const { x, width } = await page.locator(cell).first().boundingBox();
    assert.ok(width > 300 && x + width <= 400, cell);
  }
  await page.setViewportSize(WINDOW);
});

for (const file of ["graph.html", "graph.svg"]) {
  it(`fits the call graph in ${file} to the window, until it is clicked`, file, async (page) => {
    await page.setViewportSize({ width: 600, height: 500 });
    const svg = page.locator("svg");
    const fits = async () => {
      const { width, height } = await svg.boundingBox();
      return width <= 600 && height <= 500;
    };
    assert.ok(await fits());
    await svg.click({ position: { x: 5, y: 5 } });
    assert.ok(!(await fits()));
    await page.setViewportSize(WINDOW);
  });
}

it("is dark on request", "shop.html", async (page) => {
  const paper = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await paper();
  await page.emulateMedia({ colorScheme: "dark" });
  assert.notEqual(await paper(), light);
  await page.getByLabel("Switch between light and dark").click();
  assert.equal(await paper(), light);
});

it("keeps names as text", "awkward.html", async (page) => {
  const names = await functionNames(page);
  for (const name of [
    "</script><b>",
    'a"b\\',
    "=1+1",
    "-[NSView draw:]",
    "\\x1b[31mred\\x1b]0;title\\x07",
  ]) {
    assert.ok(names.includes(name), name);
    await page.getByLabel("Thread", { exact: true }).selectOption(name);
    assert.equal(await text(page, "aside h3"), name);
    await clickBox(page, 0.5, 2);
    assert.equal(await text(page, ".stacks .status b"), name);
  }
  assert.equal(await page.locator("img, b b").count(), 0);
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
  await press(page, "ArrowDown", "ArrowDown", "ArrowRight", "Enter");
  assert.equal(await box("draw").getAttribute("width"), "100%");
  await press(page, "Escape");
  assert.equal(await box("draw").getAttribute("width"), "30%");
});

it("keeps names as text in an SVG file", "awkward.svg", async (page) => {
  const labels = await page.locator("#boxes text").allTextContents();
  for (const name of ["</script><b>", 'a"b\\', "]]><!--&amp;", "größe\\uffff"])
    assert.ok(labels.includes(name), name);
  assert.equal(await page.locator("parsererror, img").count(), 0);
});

/** Every case also fails on a console message, an exception or a request for anything else. */
async function run(page, { name, file, body }) {
  const [path, hash = ""] = file.split(/(?=#)/);
  const address = pathToFileURL(`${folder}/${path}`).href;
  const faults = [];
  page.removeAllListeners();
  page.on("console", (message) => faults.push(message.text()));
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("request", (request) => request.url() !== address && faults.push(request.url()));
  try {
    await page.goto("about:blank");
    await page.goto(address + hash);
    if (path.endsWith(".html")) await ready(page);
    await body(page);
    assert.deepEqual(faults, []);
    return { name };
  } catch (error) {
    return { name, problem: [error.stack, ...faults].join("\n") };
  }
}

(async () => {
  const browser = await chromium.launch({ executablePath });
  const page = await browser.newPage({ offline: true, viewport: WINDOW });
  page.setDefaultTimeout(8000);
  const results = [];
  for (const one of cases) results.push(await run(page, one));
  await browser.close();
  console.log(JSON.stringify(results));
})();
