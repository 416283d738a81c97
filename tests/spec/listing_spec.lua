-- The scripts group, events and calls, on a trace from a Lua reader.
local naive = require("naive")
local support = require("support")

local equal = support.equal

local READERS = {
  ["readers/calls.lua"] = [[
    return function()
      local builder = profsh.builder({ metrics = { wall = "ns" } })
      builder:thread(1, "main"):enter(1, 0, "loop")
      for turn = 1, 100 do
        builder:enter(1, turn * 1000, "draw"):exit(1, turn * 1000 + turn)
      end
      return builder:exit(1, 2500000000):finish()
    end]],
  ["readers/blocks.lua"] = [[
    return function()
      local builder = profsh.builder({ metrics = { alloc_bytes = "bytes" } })
      for index, size in ipairs({ 3, 4, 5, 100 }) do
        local values = { alloc_bytes = size, size = size, time = 9 - index, tid = index % 2 }
        builder:add({ "main", "=new" }, values)
      end
      return builder:finish()
    end]],
  ["trace"] = "",
}
local folder = support.temp_folder(READERS)

local function run(reader, ...)
  return (
    support.output(
      { "--input-format", reader, ..., folder .. "/trace", select(2, ...) },
      { env = { PROFSH_PATH = folder } }
    )
  )
end

local function results(reader, script, ...)
  local decoded = {}
  for line in run(reader, script, "--format", "json", ...):gmatch("[^\n]+") do
    table.insert(decoded, profsh.json.decode(line).rows)
  end
  return table.unpack(decoded)
end

describe("group", function()
  it("has ready-made keys", function()
    equal(
      naive.column(results("blocks", "group", "--key", "sizes"), "size_up_to", "total"),
      { [4] = 7, [16] = 5, [256] = 100 }
    )
    equal(
      naive.column(results("blocks", "group", "--key", "threads"), "tid", "total"),
      { [0] = 104, [1] = 8 }
    )
    equal(
      naive.column(results("blocks", "group", "--key", "seconds"), "second", "events"),
      { [0] = 4 }
    )
  end)

  it("takes several expressions, and further columns", function()
    local rows =
      results("blocks", "group", "--key", "tid", "--key", "size > 4", "--add", "most=max(size)")
    equal(
      { #rows, rows[1] },
      { 4, { tid = 0, ["size > 4"] = true, total = 100, events = 1, most = 100 } }
    )
  end)
end)

describe("events", function()
  it("lists events in time order with their stacks, within a limit", function()
    equal(
      run("blocks", "events", "--format", "csv", "--limit", "2"),
      'size,tid,time,alloc_bytes,stack\n100,0,5,100,"main;=new"\n5,1,6,5,"main;=new"\n'
    )
    equal(results("blocks", "events", "--sort", "+size", "--limit", "1")[1].size, 3)
  end)

  it("indents the calls of an entry/exit trace", function()
    support.matches(run("calls", "events", "--limit", "2"), "main +loop\n[^\n]*main      draw\n$")
    equal({ #results("calls", "events"), #results("calls", "events", "--intervals") }, { 101, 201 })
  end)
end)

describe("calls", function()
  it("gives count, median, p99 and maximum, and the slowest calls", function()
    local summary, slowest = results("calls", "calls", "--of", "draw")
    equal(summary, { { name = "draw", count = 100, sum = 5050, median = 50, p99 = 99, max = 100 } })
    equal({ slowest[1].duration, slowest[1].time, slowest[2].duration }, { 100, 100000, 99 })
  end)
end)
