-- Ranges of time over events that last, against a model that has an event for each nanosecond.
local costs = require("costs")
local naive = require("naive")
local support = require("support")

local equal = support.equal

--- What each metric gains in one nanosecond of an event.
local SHARES = {
  wait = function(event)
    return (event.duration or 0) > 0 and 1 or 0
  end,
  bytes = function(event, offset)
    return offset == 0 and event.bytes or 0
  end,
}
SHARES.duration = SHARES.wait

--- Events that overlap freely. Some have no length, and some no `duration` at all.
local function random_waits(random, count)
  local events = naive.random_events(random, count)
  for _, event in ipairs(events) do
    event.duration = random(10) > 1 and random({ 0, 1, random(20), random(400) }) or nil
  end
  return events
end

local function build(events)
  local builder = profsh.builder({
    metrics = { { "wait", "ns" }, { "bytes", "bytes" } },
    fields = { time = "ns", duration = "ns", tid = "number", thread = "text", id = "number" },
  })
  for id, event in ipairs(events) do
    event.id = id
    local values = { wait = event.duration, bytes = event.bytes, id = id }
    for _, field in ipairs({ "time", "duration", "tid", "thread" }) do
      values[field] = event[field]
    end
    builder:add(event.stack, values)
  end
  return builder:finish()
end

--- Narrows a trace by from, to, and perhaps during. Also returns a test for the moments that stay.
local function random_range(random, trace)
  local from, to, spans = random(0, 500), random(500, 1400), {}
  for index = 1, random({ 0, 12 }) do
    spans[index] = { time = random(0, 1200), duration = random(0, 90), tid = random(3) }
  end
  local view = trace:from(from):to(to)
  return spans[1] and view:during(spans) or view,
    function(moment)
      local is_in_span = #spans == 0
      for _, span in ipairs(spans) do
        local offset = moment.time - span.time
        is_in_span = is_in_span or span.tid == moment.tid and offset >= 0 and offset < span.duration
      end
      return is_in_span and moment.time >= from and moment.time < to
    end
end

local function by_leaf(stack)
  return { [stack[#stack] or "(no stack)"] = true }
end

local function by_step(step)
  return function(_, moment)
    return { [moment.time // step * step] = true }
  end
end

local function self_costs(trace)
  return naive.column(trace:functions(), "name", "self")
end

local function steps_of(trace, step)
  return naive.column(trace:timeline(step), "time", "total")
end

describe("a range of time", function()
  it("counts what arises within it, in tables and in timelines", function()
    for seed = 1, 12 do
      local random = support.generator(seed)
      local events = random_waits(random, 60)
      local view, holds = random_range(random, build(events))
      for metric, share in pairs(SHARES) do
        local moments, step = naive.keep(naive.moments(events, share), holds), random(90)
        equal(self_costs(view:metric(metric)), naive.sum(moments, by_leaf), seed)
        equal(steps_of(view:metric(metric), step), naive.sum(moments, by_step(step)), seed)
      end
    end
  end)

  it("has the events that overlap it, with their whole time and duration", function()
    for seed = 1, 12 do
      local random = support.generator(seed)
      local events = random_waits(random, 60)
      local view, holds = random_range(random, build(events))
      local expected, found, first = {}, {}, nil
      for _, moment in ipairs(naive.keep(naive.moments(events, SHARES.wait), holds)) do
        first = math.min(first or moment.time, moment.time)
        if (moment.duration or 0) > 30 then
          expected[moment.id] = { moment.whole.time, moment.duration }
        end
      end
      for event in view:where("duration > 30"):events() do
        found[event.id] = { event.time, event.duration }
      end
      equal({ found, view:info().first_time }, { expected, first }, seed)
    end
  end)

  it("can be narrowed again in a root, a merge or a difference", function()
    for seed = 1, 8 do
      local random = support.generator(seed)
      local events, others = random_waits(random, 40), random_waits(random, 40)
      local view, other = build(events):from(200):to(900), build(others):from(200):to(900)
      for metric, share in pairs(SHARES) do
        local function steps(list, sign)
          local moments = naive.moments(list, function(event, offset)
            local time = event.time + offset
            return time >= 450 and time < 900 and sign(event) * share(event, offset) or 0
          end)
          return naive.sum(moments, by_step(70))
        end
        local function plus()
          return 1
        end
        local function minus_others(event)
          return others[event.id] == event and -1 or 1
        end
        local both = table.move(others, 1, #others, #events + 1, { table.unpack(events) })
        for copy, expected in pairs({
          [view:root("thread")] = steps(events, plus),
          [profsh.merge({ view, other })] = steps(both, plus),
          [view:base(other)] = steps(both, minus_others),
        }) do
          equal(steps_of(copy:metric(metric):from(450), 70), expected, metric .. " " .. seed)
        end
      end
    end
  end)

  it("clips events that were merged with samples, whichever came first", function()
    local samples = costs.open(support.data("v8/busy.cpuprofile"))
    local sampled = samples:from(200):to(300):total()
    for _, name in ipairs({ samples:info().kind, "tasks" }) do
      local tasks = profsh.builder({ kind = name, metrics = { wall = "ns" } })
      tasks = tasks:add({ "task" }, { time = 100, duration = 500, wall = 500 }):finish()
      for _, traces in ipairs({ { samples, tasks }, { tasks, samples } }) do
        equal(profsh.merge(traces):metric("wall"):from(200):to(300):total(), sampled + 100, name)
      end
    end
  end)

  it("is what an export holds", function()
    local random = support.generator(5)
    local events = random_waits(random, 60)
    local view, holds = random_range(random, build(events))
    local expected = naive.sum(naive.keep(naive.moments(events, SHARES.wait), holds), by_leaf)
    for _, name in ipairs({ "x.pb.gz", "x.folded", "x.speedscope.json", "x.callgrind" }) do
      local path = support.temp_folder() .. "/" .. name
      view:save(path)
      equal(self_costs(costs.open(path)), expected, name)
    end
  end)

  it("clips the durations that pair made, but not the first event's own metrics", function()
    local builder = profsh.builder({ metrics = { cpu = "ns" } })
    builder:add({ "begin" }, { time = 100, tid = 1, cpu = 7 })
    local trace = builder:add({ "end" }, { time = 600, tid = 1, cpu = 9 }):finish()
    local requests = trace:include("begin"):pair(trace:include("end"))
    local inside = requests:from(200):to(300)
    equal({ inside:metric("duration"):total(), inside:rows("duration")[1].duration }, { 100, 500 })
    equal({ inside:total(), requests:to(200):total() }, { 0, 7 })
  end)

  it("does not move the start of an event that is then paired", function()
    local trace = build({
      { stack = { "a" }, time = 0, duration = 50, tid = 1 },
      { stack = { "b" }, time = 80, duration = 5, tid = 1 },
    }):from(20)
    local paired = trace:include("a"):pair(trace:include("b"))
    equal(paired:rows("time", "duration", "wait")[1], { time = 0, duration = 80, wait = 30 })
  end)

  it("is not made by the script `events` when it shortens its list", function()
    local shown = profsh.tables(
      "events",
      build({
        { stack = { "a" }, time = 0, duration = 500 },
        { stack = { "b" }, time = 10, duration = 5 },
      }),
      "--limit",
      "1"
    )
    equal({ #shown[1], shown[1][1].wait }, { 1, 500 })
  end)
end)

describe("ranges that divide a recording", function()
  local RECORDINGS = {
    ["perf/switches.data.gz"] = { "off_cpu", "on_cpu", "run_delay" },
    ["perf/syscalls.data.gz"] = { "syscall_time" },
    ["simpleperf/made.data"] = { "off_cpu" },
    ["jfr/jdk17.jfr.gz"] = { "wait", "wait_count", "io_time", "write_bytes", "gc_time" },
    ["gprofng/io.er"] = { "io_time", "io_count", "read_bytes" },
    ["chrome/made.json"] = { "marker_time", "marker_count" },
  }

  for path, metrics in pairs(RECORDINGS) do
    it("add up to the whole, and agree with the timeline: " .. path, function()
      local trace = costs.open(support.data(path))
      for _, metric in ipairs(metrics) do
        local view = trace:metric(metric)
        local step, sum = view:time_step(25), 0
        for _, row in ipairs(view:timeline(step)) do
          equal(view:from(row.time):to(row.time + step):total(), row.total, metric)
          sum = sum + row.total
        end
        assert(sum > 0, metric)
        equal(sum, view:total(), metric)
      end
    end)
  end

  it("hold just that much of the time of their longest event", function()
    for path, metrics in pairs(RECORDINGS) do
      for _, metric in ipairs(metrics) do
        local view = costs.open(support.data(path)):metric(metric)
        if view:info().unit == "ns" and metric ~= "run_delay" then
          local event = view:rows("time", "duration"):sort("-duration")[1]
          local only =
            view:where(("time == %d and duration == %d"):format(event.time, event.duration))
          equal(only:from(event.time + 10):to(event.time + 110):total(), 100, path .. " " .. metric)
        end
      end
    end
  end)

  it("have a part of a pause in the total of `gc`, and all of it as the longest", function()
    local trace = costs.open(support.data("jfr/jdk17.jfr.gz"))
    local pause = profsh.tables("gc", trace)[3][1]
    local row = profsh.tables("gc", trace:from(pause.time + 10):to(pause.time + 110))[1][1]
    equal({ row.total, row.pauses, row.longest }, { 100, 1, pause.duration })
  end)

  it("never give a thread more time than they have", function()
    local trace, random = costs.open(support.data("perf/switches.data.gz")), support.generator(1)
    local last = trace:metric("off_cpu"):info().last_time
    for _ = 1, 20 do
      local from, length = random(0, last), random({ 1000, 1000000, last // 4 })
      local shown = profsh.tables("waits", trace:from(from):to(from + length))
      assert(#shown[1] > 0)
      for _, row in ipairs(shown[1]) do
        local runnable, blocked = row.runnable or 0, row.blocked or 0
        assert(blocked >= 0 and (row.running or 0) + runnable + blocked <= length)
      end
    end
  end)
end)
