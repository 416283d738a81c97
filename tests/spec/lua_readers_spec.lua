-- Readers in Lua, and the builder that they fill.
local costs = require("costs")
local profsh = require("profsh")
local support = require("support")

local equal, contains = support.equal, support.contains

--- Its files are also valid folded stacks, whose total would be a hundredth.
local function reader(grade)
  return ("--- Hundreds.\n-- @detect %s /\\Ahundreds;/\n"):format(grade)
    .. [[
return function(_, input)
  local builder = profsh.builder({ metrics = { samples = "count" } })
  for line in input:lines() do
    builder:add({ line:match(";(%a+)") }, 100 * line:match("(%d+)$"))
  end
  return builder:finish()
end]]
end

local DATA = "hundreds;a 1\nhundreds;b 2\n"

describe("a reader with @detect", function()
  local on_path = support.temp_folder({ ["readers/hundreds.lua"] = reader("magic") })

  local function total(words, options)
    options = options or {}
    options.env = options.env or { PROFSH_PATH = on_path }
    return tonumber((support.output({ "-e", "trace:total()", table.unpack(words) }, options)))
  end

  it("is graded with the readers in C", function()
    local path = support.temp_file("data", DATA)
    local weak = support.temp_folder({ ["readers/hundreds.lua"] = reader("weak") })
    equal({ total({ path }), total({ path }, { env = { PROFSH_PATH = weak } }) }, { 300, 3 })
  end)

  it("gets its file decompressed and decoded, also from a pipe", function()
    local plain = support.temp_file("data", DATA)
    for _, bytes in ipairs({
      support.run({ "gzip", "-c", plain }).stdout,
      "\255\254" .. DATA:gsub(".", "%0\0"),
      "\239\187\191" .. DATA:gsub("\n", "\r\n"),
      (DATA:gsub("\n", "\r")),
    }) do
      equal(total({ support.temp_file("data", bytes) }), 300)
      equal(total({ "-" }, { input = bytes }), 300)
    end
  end)

  it("gets every line of a long file whole", function()
    local long = "hundreds;" .. ("a"):rep(600000) .. " 1\n"
    equal(total({ support.temp_file("data", DATA:rep(20000) .. long .. DATA) }), 20001 * 300 + 100)
  end)

  it("reads its files among others in a folder, however many", function()
    for _, count in ipairs({ 3, 150 }) do
      local files = { ["README"] = "notes\n", ["m-own"] = DATA, ["z-own"] = DATA }
      for index = 1, count do
        files["a" .. index], files["n" .. index] = "main;f 1\n", "main;g 1\n"
      end
      local folder = support.temp_folder(files)
      for _, jobs in ipairs({ "1", "4" }) do
        equal(total({ folder, "--jobs", jobs }), 2 * count + 600)
        equal(total({ folder, "--jobs", jobs, "--where", "samples == 1" }), 2 * count)
      end
    end
  end)

  it("fails like any other reader", function()
    local bad, good = support.temp_file("bad", "hundreds;a\n"), support.temp_file("good", DATA)
    local result = support.profsh({ "top", bad, good }, { env = { PROFSH_PATH = on_path } })
    equal(result.status, 1)
    support.matches(result.stderr, "bad: .*hundreds.lua:%d+:")
    equal(total({ bad, good, "--skip-unreadable" }), 300)
  end)

  it("shows where it has a syntax error", function()
    local broken = support.temp_folder({ ["readers/hundreds.lua"] = reader("magic") .. " end" })
    local words = { "top", support.temp_file("data", DATA) }
    local result = support.profsh(words, { env = { PROFSH_PATH = broken } })
    equal(result.status, 1)
    contains(result.stderr, "hundreds.lua:9: <eof> expected near 'end'")
  end)

  it("runs from a project only if it is named or trusted", function()
    local cwd =
      support.temp_folder({ [".profsh/readers/hundreds.lua"] = reader("magic"), d = DATA })
    local options = { cwd = cwd, env = {} }
    equal(total({ "d" }, options), 3)
    equal(total({ "d", "--trust" }, options), 300)
    equal(total({ "d", "--input-format", "hundreds" }, options), 300)
  end)

  it("is listed with its summary", function()
    local listing = support.output({ "list" })
    support.matches(listing, "pstats +bundled +Python's")
  end)

  it("is told what is wrong with its tags", function()
    local path = support.temp_file("data", DATA)
    for tag, words in pairs({ ["sure /a/"] = "@detect takes", ["magic /(/"] = "bad @detect" }) do
      local folder = support.temp_folder({ ["readers/r.lua"] = "-- @detect " .. tag })
      contains(support.profsh({ "top", path }, { env = { PROFSH_PATH = folder } }).stderr, words)
    end
  end)
end)

describe("a builder", function()
  it("fills several kinds, and names the threads of each", function()
    local samples = profsh.builder({ metrics = { cpu = "ns" } })
    local heap = samples:kind({ kind = "heap", metrics = { alloc_bytes = "bytes" } })
    samples:thread(7, "worker")
    samples:add({ "a" }, { cpu = 5, tid = 7 })
    heap:add({ "b" }, { alloc_bytes = 64, tid = 7 })
    samples:add({ "a" }, { cpu = 1, tid = 8 })
    local trace = heap:finish()
    equal({ trace:total(), trace:thread("worker"):total() }, { 6, 5 })
    equal(costs.stacks(trace:kind("heap"):thread("worker")), { b = 64 })
  end)

  it("has a CPU clock only for a cpu metric in ns", function()
    local builder = profsh.builder({ metrics = { { "wall", "ns" }, { "cpu", "count" } } })
    local trace = builder:enter(1, 0, "a"):exit(1, 9):finish()
    equal({ trace:total(), trace:has("cpu") }, { 9, false })
  end)

  it("gives arcs the totals of the stacks that they came from, outside cycles", function()
    for seed = 1, 40 do
      local random, reaches = support.generator(seed), {}
      local stacks, arcs = profsh.builder(), profsh.builder({ stacks = "arcs" })
      for _ = 1, 6 do
        local stack, cost = {}, random(100)
        for depth = 1, random(4) do
          stack[depth] = "f" .. random(9)
          reaches[stack[depth]] = reaches[stack[depth]] or {}
          if depth > 1 then
            arcs:arc(stack[depth - 1], stack[depth], cost)
            reaches[stack[depth - 1]][stack[depth]] = true
          end
        end
        stacks:add(stack, cost)
        arcs:add({ stack[#stack] }, cost)
      end
      for via, onwards in pairs(reaches) do
        for _, from in pairs(reaches) do
          for to in pairs(from[via] and from ~= onwards and onwards or {}) do
            from[to] = true
          end
        end
      end
      local expected, found = {}, {}
      for _, row in ipairs(stacks:finish():functions()) do
        expected[row.name] = not reaches[row.name][row.name] and row.total or nil
      end
      for _, row in ipairs(arcs:finish():functions()) do
        found[row.name] = row.total
      end
      equal(found, expected, "seed " .. seed)
    end
  end)
end)
