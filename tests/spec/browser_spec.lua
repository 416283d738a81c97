-- Writes the pages that tests/consumers/browser.cjs uses, and reports each of its cases.
local pictured = require("pictured")
local support = require("support")

local function heap()
  local builder = profsh.builder({
    metrics = { { "alloc_bytes", "bytes" }, { "alloc_count", "count" }, { "live_bytes", "bytes" } },
    fields = { time = "ns", freed = "ns" },
  })
  builder:add({ "kept" }, { time = 1000, alloc_bytes = 1024, alloc_count = 1, live_bytes = 1024 })
  builder:add({ "brief" }, { time = 2000, freed = 2001, alloc_bytes = 3072, alloc_count = 1 })
  return builder:add({ "late" }, { time = 9000, freed = 9001, alloc_bytes = 8 }):finish()
end

local function many_functions()
  local builder = profsh.builder()
  for index = 1, 100 do
    builder:add({ "f" .. index }, index)
  end
  return builder:finish()
end

describe("in Chromium, a page", function()
  support.npm_packages()
  support.need("chromium")
  local folder, shop = support.temp_folder(), pictured.shop()
  local damaged = profsh.builder({ metrics = { cpu = "ns" } }):warn("3 records were lost"):finish()
  local pages = {
    { "report", shop, "shop.html" },
    { "report", profsh.merge({ shop, damaged }):thread("reader"), "filtered.html" },
    { "report", heap(), "heap.html" },
    { "report", pictured.awkward(), "awkward.html" },
    { "top", many_functions(), "many.html" },
    { "tree", shop:thread(1):base(shop), "difference.html" },
    { "flame", shop, "shop.svg" },
    { "flame", pictured.awkward(), "awkward.svg" },
  }
  for _, page in ipairs(pages) do
    profsh.report(page[1], page[2], "-o", folder .. "/" .. page[3])
  end
  local result = support.run({
    "sh",
    "-c",
    'node tests/consumers/browser.cjs "$(command -v chromium)" "$0"',
    folder,
  })
  support.equal(result.status, 0, result.stderr)
  for _, case in ipairs(profsh.json.decode(result.stdout)) do
    it(case.name, function()
      assert(not case.problem, case.problem)
    end)
  end
end)
