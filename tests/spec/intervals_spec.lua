-- Entry/exit traces, against calls that are known by construction.
local naive = require("naive")
local support = require("support")

local equal = support.equal

--- A random trace, its calls in order of entry by thread, and each thread's stack in each ns.
local function random_calls(seed, count)
  local random, builder = support.generator(seed), profsh.builder({ metrics = { wall = "ns" } })
  local calls, moments = {}, {}
  for tid = 1, 2 do
    local time, open, names = random(0, 5), {}, {}
    builder:thread(tid, "t" .. tid)
    for step = 1, count do
      if #open == 0 or #open < 6 and random(2) == 1 then
        local call = { name = random(naive.NAMES), time = time, tid = tid, depth = #open + 1 }
        call.thread, call.is_recursive = "t" .. tid, naive.position(names, call.name) ~= nil
        builder:enter(tid, time, call.name)
        calls[#calls + 1], open[#open + 1], names[#open + 1] = call, call, call.name
      else
        local call = table.remove(open)
        builder:exit(tid, time)
        call.duration, names[#names] = time - call.time, nil
      end
      for _ = 1, step < count and random(0, 4) or 0 do
        table.insert(moments, { time = time, tid = tid, cpu = 1, stack = { table.unpack(names) } })
        time = time + 1
      end
    end
    for _, call in ipairs(open) do
      call.duration = time - call.time
    end
  end
  return builder:finish(), calls, moments
end

local function spell(calls, keeps)
  local lines = { {}, {} }
  for _, call in ipairs(calls) do
    if not keeps or keeps(call) then
      local line = ("%s %d+%d %s"):format(call.name, call.time, call.duration, call.thread)
      table.insert(lines[call.tid], line .. (keeps and "" or " depth " .. call.depth))
    end
  end
  return lines
end

local function every()
  return true
end

local function self_times(moments)
  return naive.sum(moments, function(stack)
    return { [stack[#stack] or "(no stack)"] = true }
  end)
end

describe("an entry/exit trace", function()
  it("lists its single calls", function()
    for seed = 1, 30 do
      local trace, calls = random_calls(seed, seed == 30 and 9000 or 60)
      equal(spell(trace:calls()), spell(calls), "seed " .. seed)
    end
  end)

  it("lists the single calls of threads that are long enough for a worker each", function()
    local trace, calls = random_calls(31, 90000)
    equal(spell(trace:calls()), spell(calls))
  end)

  it("keeps times exact around 32 bits, in one interval or in several", function()
    local random, builder = support.generator(4), profsh.builder({ metrics = { wall = "ns" } })
    local time, expected, found = 0, {}, {}
    for index = 1, 300 do
      local duration = random({ 1, 1 << 30, (1 << 32) - 1, 1 << 32, 1 << 40 })
      builder:enter(1, time, "a")
      builder:exit(1, time + duration)
      expected[index], time = { time, duration }, time + duration
    end
    for event in builder:finish():events() do
      table.insert(found, { event.time, event.duration })
    end
    equal(found, expected)
  end)

  it("chooses calls by their entry, and keeps them whole", function()
    local trace, calls = random_calls(1, 300)
    local wanted = spell(calls, function(call)
      return call.name == "b" and call.tid == 2 and call.time >= 100 and call.time < 400
    end)
    assert(#wanted[2] > 5)
    equal(spell(trace:thread(2):from(100):to(400):hide("a"):calls("b"), every), wanted)
  end)

  it("counts outermost and recursive calls, also when frames are hidden", function()
    local trace, calls = random_calls(2, 300)
    local outermost, recursive = {}, {}
    for _, call in ipairs(calls) do
      local counts = call.is_recursive and recursive or outermost
      counts[call.name] = call.name ~= "c" and (counts[call.name] or 0) + 1 or nil
    end
    local rows = trace:hide("c"):functions()
    equal(naive.column(rows, "name", "calls"), outermost)
    equal(naive.column(rows, "name", "recursive_calls"), recursive)
  end)

  it("clips intervals to a window, to calls, and to the steps of a timeline", function()
    for seed = 1, 20 do
      local trace, _, moments = random_calls(seed, 200)
      local window = naive.keep(moments, function(moment)
        return moment.time >= 33 and moment.time < 201
      end)
      equal(naive.column(trace:from(33):to(201):functions(), "name", "self"), self_times(window))
      local inside = trace:during(trace:calls("d")):functions()
      equal(naive.column(inside, "name", "self"), self_times(naive.include(moments, "d")))
      local steps = naive.sum(window, function(_, moment)
        return { [moment.time // 3 * 3] = true }
      end)
      equal(naive.column(trace:from(33):to(201):timeline(3), "time", "total"), steps)
    end
  end)

  it("shares CPU time out in proportion, and loses none at a cut", function()
    local builder = profsh.builder({ metrics = { cpu = "ns", wall = "ns" } })
    local trace = builder:enter(1, 0, "f", 0):exit(1, 1000, 101):finish()
    equal({ trace:to(500):total(), trace:from(500):total() }, { 50, 51 })
    equal(
      trace:calls()[1],
      { name = "f", time = 0, duration = 1000, cpu = 101, tid = 1, depth = 1 }
    )
  end)

  it("keeps its calls beneath a root, and says when they are lost", function()
    local trace, calls = random_calls(3, 100)
    equal(spell(trace:root("thread"):calls(), every), spell(calls, every))
    support.raises(function()
      trace:include("a"):root("thread"):calls()
    end, "ask for them first")
    support.raises(function()
      profsh.builder():add({ "f" }):finish():calls()
    end, "entries and exits")
  end)
end)

describe("allocations in time", function()
  local builder = profsh.builder({
    kind = "heap",
    metrics = { { "alloc_bytes", "bytes" }, { "alloc_count", "count" }, { "live_bytes", "bytes" } },
  })
  for _, block in ipairs({ { "a", 10, 100, 30 }, { "b", 20, 50, 45 }, { "c", 30, 70 } }) do
    local values = { time = block[2], alloc_bytes = block[3], alloc_count = 1, freed = block[4] }
    values.live_bytes = not block[4] and block[3] or 0
    builder:add({ block[1] }, values)
  end
  local trace = builder:finish()

  it("are live from their time until they are freed", function()
    for time, bytes in pairs({ [9] = 0, [10] = 100, [29] = 150, [30] = 120, [45] = 70 }) do
      equal(trace:at(time):total(), bytes, time)
    end
  end)

  it("have a peak, which a filter moves", function()
    equal({ trace:peak(), trace:exclude("a"):peak() }, { 20, 30 })
    equal(naive.column(trace:at("peak"):functions(), "name", "self"), { a = 100, b = 50 })
  end)

  it("make a timeline of levels, beside sums", function()
    local rows = trace:metric("live_bytes", "alloc_bytes"):timeline(10)
    equal(naive.column(rows, "time", "total"), { [10] = 100, [20] = 150, [30] = 120, [40] = 70 })
    equal(naive.column(rows, "time", "alloc_bytes_total"), { [10] = 100, [20] = 50, [30] = 70 })
    equal(#rows, 5)
  end)

  it("suggest a round step, which for live memory reaches the last release", function()
    local live = trace:metric("live_bytes")
    for most, step in pairs({ [1] = 50, [4] = 20, [8] = 10, [9] = 5, [45] = 1 }) do
      equal(live:time_step(most), step, "at most " .. most)
    end
    equal({ trace:time_step(30), live:time_step(30), live:to(40):time_step(30) }, { 1, 2, 1 })
  end)

  it("tell their columns' units", function()
    local units = trace:info().units
    equal({ units.time, units.live_bytes, units.alloc_bytes }, { "ns", "bytes", "bytes" })
  end)
end)
