-- Writes the pages that tests/consumers/browser.cjs and firefox.cjs use, and reports their cases.
local page_views = require("page_views")
local pictured = require("pictured")
local support = require("support")

local data = support.data
local VIEWS_OF_AN_INPUT = 12

--- HPROF's old format has only arcs. Here `f` is recursive, and so has no total.
local ARCS = [[
count callee caller time
1 a.B.main()V <unknown caller> 100
3 a.B.f(I)V a.B.main()V 70
9 a.B.f(I)V a.B.f(I)V 40
2 a.B.g()V a.B.f(I)V 25
1 a.B.g()V a.B.main()V 5
]]

local INPUTS = {
  { name = "entries and exits", paths = { data("art/gen-v5.trace.gz") } },
  { name = "perf's samples", paths = { data("perf/mill.perf.txt.gz") } },
  { name = "a pprof heap profile", paths = { data("pprof/go-heap.pb.gz") } },
  {
    name = "a JFR recording",
    paths = { data("jfr/jdk17.jfr.gz") },
    kinds = { "clock", "heap", "tlab", "locks", "io" },
  },
  {
    name = "perf's waits",
    paths = { data("perf/switches.data.gz") },
    options = { { "metric", "off_cpu" } },
    kinds = { "off_cpu" },
  },
  {
    name = "the last parts of waits, in a range",
    paths = { data("perf/switches.data.gz") },
    options = { { "metric", "run_delay" }, { "from", "20ms" } },
    keeps_metric = true,
  },
  { name = "single allocations", paths = { data("gprofng/heap.er") }, kinds = { "heap" } },
  { name = "a V8 profile", paths = { data("v8/busy.cpuprofile") } },
  { name = "HPROF's snapshots", paths = { data("hprof/jdk8-sites.hprof.gz") } },
  {
    name = "negative samples",
    paths = { pictured.saved(pictured.with_losses(), "delta.pb.gz") },
  },
  { name = "arcs", paths = { support.temp_file("old.prof", ARCS) } },
  {
    name = "merged inputs",
    paths = { data("perf/mill.perf.txt.gz"), data("perf/killed.data.gz") },
  },
  {
    name = "a difference",
    paths = { data("perf/mill.perf.txt.gz") },
    options = { { "base", data("perf/jit.data.gz") } },
  },
  {
    name = "a page of some threads",
    paths = { data("art/gen-v5.trace.gz") },
    options = { { "thread", "/a|1/" } },
  },
}

local function memory()
  local builder = profsh.builder({
    metrics = { { "alloc_bytes", "bytes" }, { "alloc_count", "count" }, { "live_bytes", "bytes" } },
    fields = { time = "ns", freed = "ns" },
  })
  builder:add(
    { "kept" },
    { time = 1000, tid = 1, alloc_bytes = 1024, alloc_count = 1, live_bytes = 1024 }
  )
  builder:add(
    { "brief" },
    { time = 2000, tid = 1, freed = 2001, alloc_bytes = 3072, alloc_count = 1 }
  )
  return builder:add({ "late" }, { time = 9000, tid = 2, freed = 9001, alloc_bytes = 8 }):finish()
end

--- A rooted app.Owner holds a large array.
local function heap_dump()
  local dump = require("hprof_writer").jdk17()
  dump:class(0x100, "app/Owner", { fields = { { "cache", "object" } } })
  dump:instance(0x1000, 0x100, { cache = 0x2000 })
  dump:array(0x2000, "byte", { ("x"):rep(200):byte(1, -1) })
  dump:root(0x1000)
  return support.temp_file("t.hprof", dump:end_dump())
end

local function many_functions()
  local builder = profsh.builder()
  for index = 1, 100 do
    builder:add({ "f" .. index }, index)
  end
  return builder:finish()
end

local function folded(text)
  return profsh.open(support.temp_file("x.folded", text))
end

--- Each thread runs `main`, which calls `step` for 3 µs in every 10.
local function steps(count)
  local builder = profsh.builder({ metrics = { wall = "ns" } })
  for tid = 1, 2 do
    builder:enter(tid, 0, "main")
    for call = 0, count // 4 - 1 do
      builder:enter(tid, call * 10000 + 1000, "step"):exit(tid, call * 10000 + 4000)
    end
    builder:exit(tid, count // 4 * 10000)
  end
  return builder:finish()
end

--- 620,000 samples without times, in which each of 1,000 threads runs each of 620 functions once.
local function crowd()
  local builder = profsh.builder({ metrics = { samples = "count" }, fields = { tid = "number" } })
  for index = 1, 620 do
    local stack, values = { "main", "f" .. index }, { samples = 1 }
    for tid = 1, 1000 do
      values.tid = tid
      builder:add(stack, values)
    end
  end
  return builder:finish()
end

local function write_pages(folder)
  local shop = pictured.shop()
  local damaged = profsh.builder({ metrics = { cpu = "ns" } }):warn("3 records were lost"):finish()
  local old = support.temp_file("old.folded", "m;same 2\nm;gone 6\nm;grew 1\n")
  local new = support.temp_file("new.folded", "m;same 2\nm;new 3\nm;grew 5\n")
  local pages = {
    { "report", shop, "shop.html" },
    { "report", profsh.merge({ shop, damaged }):thread("reader"), "filtered.html" },
    { "report", memory(), "memory.html" },
    { "report", memory():to(2001), "memory-cut.html" },
    { "report", pictured.awkward(), "awkward.html" },
    { "report", folded("byte[];Leak$Node 1\nbyte[][] 2\nbytes 5\n"), "names.html" },
    { "report", pictured.calls(), "calls.html" },
    { "report", shop:where("cpu < 0"), "empty.html" },
    { "flame", folded(("f;"):rep(100000) .. "g 1\n"), "deep.html" },
    { "flame", steps(500000), "large.html" },
    { "flame", steps(800000), "stepped.html" },
    { "flame", crowd(), "crowd.html" },
    { "top", many_functions(), "many.html" },
    { "flame", shop, "shop.svg" },
    { "flame", pictured.awkward(), "awkward.svg" },
  }
  for _, page in ipairs(pages) do
    profsh.report(page[1], page[2], "-o", folder .. "/" .. page[3])
  end
  profsh.report("flame", shop, "--limit", "2", "-o", folder .. "/pruned.html")
  local example = support.root .. "/examples/sqlite.perf.txt.gz"
  local pictures = [[
    for _, name in ipairs({ "timeline", "flame", "functions" }) do show(trace:picture(name)) end
    show(trace:tree().children[1].children[1])
  ]]
  for name, words in pairs({
    ["difference.html"] = { "report", new, "--base", old },
    ["heap.html"] = { "report", heap_dump() },
    ["pictures.html"] = { "-e", pictures, pictured.saved(shop, "shop.pb.gz") },
    ["sqlite.html"] = { "report", example },
    ["graph.html"] = { "graph", example },
    ["graph.svg"] = { "graph", example },
  }) do
    support.output({ "-o", folder .. "/" .. name, table.unpack(words) })
  end
end

local function write_views(folder, inputs, count)
  local pages = {}
  for seed, input in ipairs(inputs) do
    pages[seed] = page_views(folder, input, seed, count)
  end
  support.write(folder .. "/views.json", profsh.json.encode(pages))
end

--- The sanitizers see the pages being written, but have nothing to find in a browser.
local function run_cases(script, browser, folder)
  if support.is_sanitized() then
    return it("is written", function()
      support.contains(support.read(folder .. "/views-1.html"), "</html>")
    end)
  end
  local command = ('node tests/consumers/%s "$(command -v %s)" "$0" "$1"'):format(script, browser)
  local result = support.run({ "sh", "-c", command, folder, support.binary })
  support.equal(result.status, 0, result.stderr)
  for _, case in ipairs(profsh.json.decode(result.stdout)) do
    it(case.name, function()
      assert(not case.problem, case.problem)
    end)
  end
end

describe("in Chromium, a page", function()
  support.npm_packages()
  support.need("chromium")
  support.need("dot")
  local folder = support.temp_folder()
  write_pages(folder)
  write_views(folder, INPUTS, support.is_sanitized() and 0 or VIEWS_OF_AN_INPUT)
  run_cases("browser.cjs", "chromium", folder)
end)

describe("in Firefox, a page", function()
  support.need("node")
  support.need("firefox-esr")
  local folder = support.temp_folder()
  write_views(folder, { table.unpack(INPUTS, 1, 5) }, support.is_sanitized() and 0 or 3)
  run_cases("firefox.cjs", "firefox-esr", folder)
end)
