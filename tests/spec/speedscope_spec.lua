-- speedscope's JSON.
local costs = require("costs")
local profsh = require("profsh")
local support = require("support")

local equal, contains = support.equal, support.contains
local MADE = support.data("speedscope/made.json")

local function open(...)
  local file = { shared = { frames = { { name = "a" }, { name = "b" } } }, profiles = { ... } }
  return costs.open(support.temp_file("p.json", profsh.json.encode(file)))
end

local function sampled(unit, samples, weights)
  return { type = "sampled", unit = unit, startValue = 0, samples = samples, weights = weights }
end

--- Events are written as in "O0@5", which opens frame 0 at 5.
local function evented(unit, text)
  local events = {}
  for type, frame, at in text:gmatch("(%u)(%d)@([%d.]+)") do
    table.insert(events, { type = type, frame = tonumber(frame), at = tonumber(at) })
  end
  return { type = "evented", unit = unit, startValue = 0, events = events }
end

describe("a speedscope file", function()
  it("adds up sampled profiles in any unit of time", function()
    local trace = costs.open(MADE)
    equal(costs.events(trace, "stack", "thread", "tid", "time", "wall"), {
      { "main;weigh", "first", 1, 0, 5000000 },
      { "main;weigh", "first", 1, 5000000, 10000000 },
      { "", "first", 1, 15000000, 1000000 },
      { "main", "first", 1, 16000000, 0 },
      { "main;pack<T>", "second", 2, 2000000, 4000000 },
    })
    equal(trace:metric("samples"):total(), 5)
  end)

  it("gives evented profiles calls, and leaves out their gaps", function()
    local trace = costs.open(MADE):kind("intervals")
    equal(costs.stacks(trace), { main = 5500, ["main;pack<T>"] = 4500, ["pack<T>"] = 1000 })
    equal(costs.events(trace:single_calls(), "duration"), { { 10000 }, { 4500 }, { 1000 } })
  end)

  it("keeps unlike units apart", function()
    local trace = open(
      sampled("bytes", { { 0 } }, { 7 }),
      sampled("none", { { 0 } }, { 3 }),
      sampled("nanoseconds", { { 1 } }, { 5 }),
      evented("none", "O0@0 C0@11"),
      evented("bytes", "O0@0 C0@13")
    )
    local totals = {}
    for _, kind in ipairs({ "clock", "counts", "memory", "intervals", "memory-intervals" }) do
      table.insert(totals, trace:kind(kind):total())
    end
    equal(totals, { 5, 3, 7, 11, 13 })
  end)

  it("gives counts in millionths if rounding would distort them", function()
    local trace = open(sampled("none", { { 0 }, { 1 } }, { 0.25, 0.4 }))
    equal(
      { trace:info().metric, costs.stacks(trace) },
      { "microsamples", { a = 250000, b = 400000 } }
    )
    equal(open(sampled("none", { { 0 } }, { 1000.4 })):total(), 1000)
  end)

  it("is repaired with a warning if its clock goes back or a frame stays open", function()
    local trace, said = open(evented("nanoseconds", "O0@5 O1@3 C1@9"))
    equal(costs.stacks(trace), { a = 0, ["a;b"] = 4 })
    contains(said, "goes back in time")
    contains(said, "left open")
  end)

  it("is refused with the reason if it contradicts itself or is cut", function()
    for reason, profile in pairs({
      ["not in the table of frames"] = sampled("none", { { 2 } }, { 1 }),
      ["weight is missing"] = sampled("none", { { 0 }, { 0 } }, { 1 }),
      ["more weights"] = sampled("none", { { 0 } }, { 1, 1 }),
      ["a number is too large"] = sampled("none", { { 0 } }, { 1e30 }),
      ["no unit"] = sampled("furlongs", { { 0 } }, { 1 }),
      ["not the innermost"] = evented("seconds", "O0@0 O1@1 C0@2"),
    }) do
      support.raises(function()
        open(profile)
      end, reason)
    end
    support.raises(function()
      costs.open(support.temp_file("cut", support.read(MADE):sub(1, 400)))
    end, "cut short")
  end)

  it("that profsh exported has the same self costs", function()
    for _, name in ipairs({
      "art/gen-streaming-v2.trace.gz",
      "pprof/go-heap.pb.gz",
      "names/go.folded",
      "chrome/made.json",
      "v8/busy.cpuprofile",
    }) do
      local trace, copy = costs.open(support.data(name)), support.temp_folder() .. "/copy.json"
      trace:save(copy, "speedscope")
      local function full_name(row)
        return row.name .. (row.signature or "")
      end
      equal(costs.self_by_name((costs.open(copy))), costs.self_by_name(trace, full_name), name)
    end
  end)
end)
