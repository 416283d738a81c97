-- Runs every example of docs/cookbook.md, on traces whose answers are known by construction.
local naive = require("naive")
local support = require("support")

local equal = support.equal

-- A trace file here is Lua that gives a builder.
local files = {
  ["readers/built.lua"] = "return function(path) return dofile(path):finish() end",
  frames = [[
    local trace = profsh.builder({ metrics = { wall = "ns" } }):enter(1, 0, "loop")
    for frame, work in ipairs({ 5, 30, 10, 20 }) do
      local start = frame * 100e6
      trace:enter(1, start, "ui.doFrame"):enter(1, start + 1e6, work > 16 and "decode" or "draw")
      trace:exit(1, start + (1 + work) * 1e6):exit(1, start + (1 + work) * 1e6)
    end
    return trace:enter(2, 0, "other thread"):exit(2, 1e9)]],
  clock = [[
    return profsh.builder({ metrics = { cpu = "ns" } })
      :add({ "main", "shop.cart.add", "memcpy" }, 1)
      :add({ "main", "shop.cart.add", "shop.search.find" }, 2)
      :add({ "main" }, 4)]],
  heap = [[
    local metrics = { alloc_bytes = "bytes", alloc_count = "count" }
    metrics.live_bytes, metrics.live_count = "bytes", "count"
    local trace = profsh.builder({ kind = "heap", metrics = metrics })
    for _, block in ipairs({ { "load", 1, 70, 5 }, { "index", 2, 20, 9 }, { "save", 6, 30, 8 } }) do
      local values = { time = block[2], alloc_bytes = block[3], alloc_count = 1, freed = block[4] }
      trace:add({ "main", block[1], "malloc" }, values)
    end
    return trace]],
  io = [[
    local trace = profsh.builder({ kind = "io", metrics = { read_bytes = "bytes" } })
    for size = 0, 200 do
      trace:add({ "read" }, { read_bytes = size, file = "a.db" })
    end
    return trace:add({ "read" }, { read_bytes = 7, file = "b.txt" })]],
}

local unused = {}
local page = support.read(support.root .. "/docs/cookbook.md")
for name, code in page:gmatch("\n`([%w-]+%.lua)`.-```lua\n(.-)```") do
  files[name], unused[name] = code, true
end
local folder = support.temp_folder(files)
local options = { cwd = folder, env = { PROFSH_PATH = folder } }

--- The rows of the last table that the example shows.
local function rows_of(name, ...)
  unused[name] = nil
  local output = support.output({ name, "--input-format=built", "--format=json", ... }, options)
  return profsh.json.decode(output:match("([^\n]+)\n$")).rows
end

describe("the cookbook", function()
  it("finds what ran inside slow frames", function()
    local rows = rows_of("slow-frames.lua", "frames")
    equal(naive.column(rows, "name", "self"), { decode = 50000000, ["ui.doFrame"] = 2000000 })
  end)

  it("sums by team", function()
    local totals = naive.column(rows_of("owners.lua", "clock"), "team", "total")
    equal(totals, { checkout = 1, discovery = 2, [profsh.json.null] = 4 })
  end)

  it("finds who holds the peak", function()
    equal(naive.column(rows_of("peak.lua", "heap"), "name", "self"), { load = 70, index = 20 })
  end)

  it("gives read sizes", function()
    local rows = rows_of("read-sizes.lua", "io")
    equal(naive.column(rows, "file", "p99"), { ["a.db"] = 198, ["b.txt"] = 7 })
  end)

  it("joins CPU time and allocations", function()
    local rows = rows_of("cpu-and-memory.lua", "clock", "heap")
    equal(rows[1], { name = "main", cpu = 7, allocated = 120 })
    equal(naive.column(rows, "name", "allocated").load, 70)
  end)

  it("gives the latency of requests, and a column for each thread", function()
    local lines = {}
    for _, event in ipairs({
      "web 1 1.000: 1 app:begin:",
      "db 2 1.002: 1 app:begin:",
      "web 1 1.030: 1 app:end:",
      "db 2 2.502: 1 app:end:",
      "web 1 2.600: 1 app:begin:",
    }) do
      table.insert(lines, event .. "\n\t10 serve (/a)\n\n")
    end
    local path = support.temp_file("perf.txt", table.concat(lines))
    local function last_rows(name, ...)
      unused[name] = nil
      local output = support.output({ name, "--format=json", ... }, options)
      return profsh.json.decode(output:match("([^\n]+)\n$")).rows
    end
    local slowest = last_rows("latency.lua", "app:begin", "app:end", path)
    equal(naive.column(slowest, "thread", "duration"), { db = 1500000000, web = 30000000 })
    local seconds = last_rows("pivot.lua", path)
    equal({ seconds[1].web, seconds[1].db, seconds[2].web }, { 1, 1, 1 })
  end)

  it("gates five runs against five", function()
    local function status(totals)
      local words = { "gate.lua" }
      for index, total in ipairs(totals) do
        words[#words + 1] = index <= 5 and "--before" or nil
        words[#words + 1] = support.temp_file("run.folded", "main " .. total)
      end
      unused["gate.lua"] = nil
      return support.profsh(words, options).status
    end
    equal(status({ 98, 100, 97, 99, 96, 110, 101, 108, 109, 107 }), 0)
    equal(status({ 98, 100, 97, 99, 96, 110, 103, 108, 109, 107 }), 3)
  end)

  it("has no example that is untested, or of 20 lines", function()
    equal(unused, {})
    local count = 0
    for code in page:gmatch("```lua\n(.-)```") do
      count = count + 1
      assert(select(2, code:gsub("\n", "")) < 20, code)
    end
    equal(count, 8)
  end)
end)
