-- Trace events.
local costs = require("costs")
local profsh = require("profsh")
local support = require("support")

local equal, contains = support.equal, support.contains
local MADE = support.data("chrome/made.json")

local function open_text(text, options)
  return costs.open(support.temp_file("trace.json", text), options)
end

local function open(events, options)
  return open_text(profsh.json.encode(events), options)
end

local function slice(name, start, length, tid, pid)
  return { ph = "X", name = name, ts = start, dur = length, pid = pid or 1, tid = tid or 1 }
end

local function edge(phase, name, time)
  return { ph = phase, name = name, ts = time, pid = 1, tid = 1 }
end

describe("slices", function()
  it("nest by time, and leave out the gaps and clang's sums", function()
    local trace, said = costs.open(MADE)
    equal(said, "")
    equal(
      costs.stacks(trace),
      { main = 74500, ["main;parse"] = 30500, load = 10000, ["load;read"] = 20000 }
    )
    equal(trace:thread("loader"):total(), 30000)
    equal(trace:process("shop"):where('detail == "b.h" and category == "front"'):total(), 10000)
  end)

  it("give single calls, and can be cut by time", function()
    local trace = costs.open(MADE)
    equal(costs.events(trace:thread(1):single_calls(), "stack", "time", "duration"), {
      { "main", 0, 100000 },
      { "main;parse", 10000, 20500 },
      { "main;parse", 40000, 10000 },
      { "main", 200000, 5000 },
    })
    equal(trace:calls("parse")[2].detail, "b.h")
    equal(trace:from("45us"):to("202us"):total(), 62000)
    equal(trace:during(trace:calls("read")):total(), 20000)
  end)

  it("keep every nanosecond of a time since 1970", function()
    local trace, said = open_text([=[[{"ph":"X","name":"a","ts":1700000000000000.001,"dur":0.002},
      {"ph":"X","name":"b","ts":1700000000000000.003,"dur":4e-3}]]=])
    equal({ costs.stacks(trace), said }, { { a = 2, b = 4 }, "" })
  end)

  it("are repaired with a note", function()
    local trace, said = open({
      edge("E", "early", 0),
      edge("B", "open", 1),
      slice("", 2, 4),
      slice("long", 3, 9),
    })
    equal(
      costs.stacks(trace),
      { open = 7000, ["open;(unnamed)"] = 1000, ["open;(unnamed);long"] = 3000 }
    )
    for _, words in ipairs({ "were cut", "had not finished", "have no begin" }) do
      contains(said, words)
    end
  end)

  it("are skipped with a warning if they make no sense", function()
    local trace, said = open({
      slice("a", 0, 9),
      slice("b", 1, "n/a"),
      slice("c", 1, -5),
      slice("d", nil, 1),
      { name = "e", ts = 1, dur = 1 },
    })
    equal(costs.stacks(trace), { a = 9000 })
    contains(said, "impossible duration; 2 such skipped")
    contains(said, "no time or no phase; 2 such skipped")
  end)

  it("belong to the pair of process and thread, either of which may be a name", function()
    local trace = open({
      slice("a", 0, 9, 1, 1),
      slice("b", 1, 2, 1, 2),
      slice("c", 1, 3, "Profiler", "Spans"),
      slice("d", 1, 4, 1 << 40, -3),
    })
    equal(costs.stacks(trace), { a = 9000, b = 2000, c = 3000, d = 4000 })
    equal(trace:process("Spans"):thread("Profiler"):total(), 3000)
    equal(trace:thread(1 << 40):total(), 4000)
    equal(costs.stacks(trace:during(trace:calls("b"))), { b = 2000 })
    local copy = support.temp_folder() .. "/copy.json"
    trace:save(copy, "chrome")
    equal(costs.stacks(costs.open(copy)), costs.stacks(trace))
  end)

  it("have CPU time if all of them state it", function()
    local events = { edge("B", "a", 0), slice("b", 2, 4), edge("E", "a", 12) }
    events[1].tts, events[2].tdur, events[3].tts = 100, 3, 107
    equal(
      costs.events(open(events), "stack", "wall", "cpu"),
      { { "a", 2000, 1000 }, { "a;b", 4000, 3000 }, { "a", 6000, 3000 } }
    )
    table.insert(events, slice("c", 0, 1, 2))
    equal(open(events):has("cpu"), false)
  end)

  it("give the tree that they were made from, in any order and for any number of jobs", function()
    for seed = 1, 4 do
      local random, events, expected, now = support.generator(seed), {}, {}, 0
      local function call(path, depth, tid)
        local name = "f" .. random(4)
        local stack, start = path and path .. ";" .. name or name, now
        now = now + 1
        for _ = 1, depth < 5 and random(0, 3) or 0 do
          call(stack, depth + 1, tid)
        end
        now = now + 2
        expected[stack] = (expected[stack] or 0) + 3000
        -- What looks like the start of an event must not mislead a worker that begins there.
        local args = { list = { { ph = "i" }, slice("decoy", 0, 1) }, text = '},{"ph":"X"}' }
        if random(3) <= seed - 1 then
          table.insert(events, { ph = "B", name = name, ts = start, pid = tid, args = args })
          table.insert(events, { ph = "E", ts = now, pid = tid })
        else
          table.insert(events, slice(name, start, now - start, tid, tid))
        end
      end
      while #events < 4000 do
        call(nil, 1, random({ 1, 2, "third" }))
      end
      for index = seed == 2 and #events or 0, 2, -1 do
        local other = random(index)
        if events[index].ph == "X" and events[other].ph == "X" then
          events[index], events[other] = events[other], events[index]
        end
      end
      for _, jobs in ipairs({ 1, 5 }) do
        local trace, said = open({ traceEvents = events }, { jobs = jobs })
        equal({ costs.stacks(trace), said }, { expected, "" }, "seed " .. seed)
      end
    end
  end)
end)

describe("markers", function()
  it("are async spans and instants", function()
    equal(
      costs.events(costs.open(MADE):metric("marker_time"), "stack", "tid", "time", "duration"),
      { { "fetch", 1, 15000, 60000 }, { "ready", 1, 80000, 0 } }
    )
  end)

  it("pair by process and id, latest first", function()
    local function half(phase, time, id, pid)
      return { ph = phase, name = "job", cat = "c", ts = time, id2 = id, pid = pid }
    end
    local own, shared = { ["local"] = "1" }, { global = "1" }
    local trace = open({
      half("e", 3, own, 1),
      half("b", 0, own, 1),
      half("b", 1, own, 1),
      half("b", 2, own, 2),
      half("e", 10, own, 1),
      half("b", 20, shared, 1),
      half("e", 25, shared, 2),
    })
    equal(costs.events(trace, "duration"), { { 10000 }, { 2000 }, { 0 }, { 5000 } })
  end)
end)

describe("samples in trace events", function()
  local function piece(name, time, tid, data)
    return {
      ph = "P",
      name = name,
      id = "0x1",
      ts = time,
      pid = 1,
      tid = tid,
      args = { data = data },
    }
  end
  local function node(id, name, parent)
    return { id = id, parent = parent, callFrame = { functionName = name } }
  end
  local start = piece("Profile", 100, 1, { startTime = 100 })
  local first = piece("ProfileChunk", 120, 9, {
    cpuProfile = { nodes = { node(1, "(root)"), node(2, "a", 1) }, samples = { 2 } },
    timeDeltas = { 5 },
  })
  local second = piece("ProfileChunk", 130, 9, {
    cpuProfile = { nodes = { node(3, "b", 2) }, samples = { 3, 2 } },
    timeDeltas = { 10, 7 },
  })

  it("are joined in order of time, and belong to the thread that began the profile", function()
    local trace = open({ second, slice("task", 100, 50), first, start })
    equal(
      costs.events(trace, "stack", "tid", "time", "wall"),
      { { "a", 1, 5000, 10000 }, { "a;b", 1, 15000, 7000 }, { "a", 1, 22000, 0 } }
    )
  end)

  it("may be a list beside the events, as from Hermes", function()
    local file = {
      traceEvents = {
        { ph = "M", name = "thread_name", pid = 1, tid = "7", args = { name = "js" } },
      },
      samples = {
        { ts = "10", pid = 1, tid = "7", weight = "2", sf = 2 },
        { ts = "13", pid = 1, tid = "7", sf = 1 },
      },
      stackFrames = { ["1"] = { name = "[root]" }, ["2"] = { name = "f", parent = 1 } },
    }
    equal(
      costs.events(open(file), "stack", "thread", "time", "samples"),
      { { "[root];f", "js", 0, 2 }, { "[root]", "js", 3000, 1 } }
    )
    file.stackFrames["1"] = nil
    support.raises(function()
      open(file)
    end, "lacks a frame")
  end)

  it("are skipped with a warning if a piece is lost", function()
    contains(select(2, open({ start, second })), "node 2 is not defined")
    contains(select(2, open({ first, second })), "belongs to no Profile event")
  end)
end)

describe("a file of trace events", function()
  local whole = '{"ph":"X","name":"a","ts":0,"dur":1}'

  it("may be a list that was never closed", function()
    for _, ending in ipairs({ "", ",", ",\n", "]", ",\n]" }) do
      local trace, said = open_text("[" .. whole .. ending)
      equal({ trace:total(), said }, { 1000, "" }, ending)
    end
  end)

  it("is read up to the last whole event wherever it is cut", function()
    local opening = '{"traceEvents":[' .. whole
    local text = opening .. ',{"name":"b\\u00e9","args":{"x":[true]},"ph":"X","ts":2.5,"dur":10'
    for size = #opening, #text do
      local trace, said = open_text(text:sub(1, size))
      equal(trace:total(), 1000)
      contains(said, "warning")
      contains(said, "cut short")
    end
  end)

  it("is recognised by a key that lies far in, also compressed", function()
    local text = ('{"notes":"%s","traceEvents":[%s]}'):format(("x"):rep(600000), whole)
    equal(open_text(text):total(), 1000)
    equal(open_text(support.run({ "gzip" }, { input = text }).stdout):total(), 1000)
  end)

  it("agrees with the sum of what node records", function()
    support.need("node")
    local cwd = support.temp_folder()
    local script = 'for (let i = 0; i < 20; i++) fs.readFileSync("/dev/null")'
    support.run({ "node", "--trace-event-categories", "node.fs.sync", "-e", script }, { cwd = cwd })
    local path, sum, count = cwd .. "/node_trace.1.log", 0, 0
    for _, event in ipairs(profsh.json.decode(support.read(path)).traceEvents) do
      if event.name == "fs.sync.open" then
        sum = sum + (event.ph == "E" and event.ts or -event.ts)
        count = count + (event.ph == "B" and 1 or 0)
      end
    end
    local opens = costs.open(path):where("leaf('fs.sync.open')")
    assert(count >= 20)
    equal({ opens:total(), opens:metric("calls"):total() }, { sum * 1000, count })
  end)

  it("that profsh exported has the same self costs", function()
    local android = support.data("art/gen-v5.trace.gz")
    for _, case in ipairs({ { MADE, "wall" }, { android, "wall" }, { android, "cpu" } }) do
      local trace, copy = costs.open(case[1]):metric(case[2]), support.temp_folder() .. "/copy.json"
      trace:save(copy, "chrome")
      local expected = costs.self_by_name(trace)
      expected["(no stack)"] = nil
      equal(costs.self_by_name(costs.open(copy):metric(case[2])), expected, case[1])
    end
  end)
end)
