-- Random chains of verbs on random traces, against the naive model.
local naive = require("naive")
local support = require("support")

local equal, NAMES = support.equal, naive.NAMES

local function same_verb(name, arguments_of)
  return function(trace, events, random)
    local arguments = { arguments_of(random) }
    return trace[name](trace, table.unpack(arguments)), naive[name](events, table.unpack(arguments))
  end
end

local function no_names() end
local function one_name(random)
  return random(NAMES)
end
local function two_names(random)
  return random(NAMES), random(NAMES)
end

local function filter(make)
  return function(trace, events, random)
    local view, holds = make(trace, random)
    return view, naive.keep(events, holds)
  end
end

local VERBS = {
  same_verb("include", two_names),
  same_verb("exclude", one_name),
  same_verb("sequence", two_names),
  same_verb("focus", one_name),
  same_verb("hide", one_name),
  same_verb("only", two_names),
  same_verb("prune", one_name),
  same_verb("rename", two_names),
  same_verb("invert", no_names),
  same_verb("fold_recursion", no_names),
  same_verb("depth", function(random)
    return random(4)
  end),
  same_verb("root", function()
    return "thread"
  end),
  filter(function(trace, random)
    local tid, name = random(3), "t" .. random(3)
    return trace:thread(tid, name),
      function(event)
        return event.tid == tid or event.thread == name
      end
  end),
  filter(function(trace, random)
    local from, to = random(0, 300), random(500, 999)
    return trace:from(from):to(to),
      function(event)
        return event.time >= from and event.time < to
      end
  end),
  filter(function(trace, random)
    local start = random(0, 500)
    local spans =
      { { time = start, duration = 300, tid = 1 }, { time = 400, duration = 500, tid = 2 } }
    return trace:during(spans),
      function(event)
        local span = spans[event.tid]
        return span and event.time >= span.time and event.time < span.time + span.duration
      end
  end),
  filter(function(trace, random)
    local size, inner, leaf = random(200), random(NAMES), random(NAMES)
    local text = ("size > %d or has(%q) and not leaf(%q)"):format(size, inner, leaf)
    return trace:where(text),
      function(event)
        local stack = event.stack
        return (event.size or 0) > size or naive.position(stack, inner) and stack[#stack] ~= leaf
      end
  end),
  filter(function(trace, random)
    local a, b = random(NAMES), random(NAMES)
    return trace:where(("not chain(%q, %q)"):format(a, b)),
      function(event)
        return not (";" .. table.concat(event.stack, ";") .. ";"):find((";%s;%s;"):format(a, b))
      end
  end),
  function(trace, events, random)
    local more = naive.random_events(random, 20)
    local merged = profsh.merge({ trace, naive.build(more) })
    return merged, table.move(events, 1, #events, #more + 1, more)
  end,
  function(trace, events, random)
    local old = naive.random_events(random, 20)
    local difference = trace:base(naive.build(old))
    for _, event in ipairs(old) do
      event.cpu, event.bytes = -event.cpu, -event.bytes
    end
    return difference, table.move(events, 1, #events, #old + 1, old)
  end,
}

local function joined(stack, last)
  return #stack > 0 and table.concat(stack, ";", 1, last) or "(no stack)"
end

local function adjacent(select_key)
  return function(stack)
    local keys = {}
    for index = 2, #stack do
      select_key(keys, stack[index - 1], stack[index])
    end
    return keys
  end
end

local function check_functions(trace, events, label)
  local rows = trace:functions()
  local self = naive.sum(events, function(stack)
    return { [stack[#stack] or "(no stack)"] = true }
  end)
  local total = naive.sum(events, function(stack)
    local present = { ["(no stack)"] = #stack == 0 or nil }
    for _, name in ipairs(stack) do
      present[name] = true
    end
    return present
  end)
  equal(naive.column(rows, "name", "self"), self, label)
  equal(naive.column(rows, "name", "total"), total, label)
  local sum = 0
  for index, row in ipairs(rows) do
    sum = sum + row.self
    assert(index == 1 or math.abs(rows[index - 1].self) >= math.abs(row.self), label)
  end
  equal({ sum, rows.facts.total }, { trace:total(), trace:total() }, label)
end

local function check_edges(trace, events, label)
  local function edge(row)
    return row.caller .. ">" .. row.callee
  end
  local function expect(rows, key, column, select_key)
    equal(naive.column(rows, key, column), naive.sum(events, adjacent(select_key)), label)
  end
  expect(trace:edges(), edge, "total", function(keys, caller, callee)
    keys[caller .. ">" .. callee] = true
  end)
  expect(trace:edges(), edge, "every", function(keys, caller, callee)
    keys[caller .. ">" .. callee] = (keys[caller .. ">" .. callee] or 0) + 1
  end)
  expect(trace:callers("b"), "name", "total", function(keys, caller, callee)
    keys[caller] = keys[caller] or callee == "b" or nil
  end)
  expect(trace:callees("b"), "name", "total", function(keys, caller, callee)
    keys[callee] = keys[callee] or caller == "b" or nil
  end)
end

local function check_tree(trace, events, label)
  local totals, path = {}, {}
  for node, depth in trace:tree():walk() do
    path[depth] = node.name
    totals[joined(path, depth)] = node.total ~= 0 and node.total or nil
  end
  local prefixes = naive.sum(events, function(stack)
    local keys = {}
    for depth = 1, #stack do
      keys[joined(stack, depth)] = true
    end
    return keys
  end)
  equal(totals, prefixes, label)
  local function spelt(row)
    return tostring(row.stack)
  end
  local stacks = naive.sum(events, function(stack)
    return { [joined(stack)] = true }
  end)
  equal(naive.column(trace:stacks(), spelt, "total"), stacks, label)
  equal(naive.column(trace:group("stack"), spelt, "total"), stacks, label)
end

local function check_events(trace, events, label)
  local function by(key_of)
    return naive.sum(events, function(_, event)
      return { [key_of(event)] = true }
    end)
  end
  local threads = by(function(event)
    return event.thread
  end)
  local steps = by(function(event)
    return event.time // 100 * 100
  end)
  equal(naive.column(trace:group("thread"), "thread", "total"), threads, label)
  equal(naive.column(trace:timeline(100), "time", "total"), steps, label)
  local seen, wanted, last = {}, {}, 0
  for event in trace:events() do
    assert(event.time >= last, label)
    last = event.time
    table.insert(seen, ("%d %d %s %s"):format(event.time, event.cpu, event.size, event.stack))
  end
  for index, event in ipairs(events) do
    wanted[index] = ("%d %d %s %s"):format(event.time, event.cpu, event.size, joined(event.stack))
  end
  table.sort(seen)
  table.sort(wanted)
  equal(seen, wanted, label)
end

local function check_chain(seed, event_count)
  local random = support.generator(seed)
  local events = naive.random_events(random, event_count)
  local trace = naive.build(events)
  support.messages(function()
    for _ = 1, random(0, 5) do
      trace, events = random(VERBS)(trace, events, random)
    end
    local label = ("seed %d, %s"):format(seed, trace)
    -- Functions twice: the first are found while an invert or a depth still waits.
    local checks = { check_functions, check_tree, check_functions, check_edges, check_events }
    for _, check in ipairs(checks) do
      check(trace, events, label)
    end
  end)
end

describe("chains of verbs agree with the naive model", function()
  it("on small traces", function()
    for seed = 1, 400 do
      check_chain(seed, 60)
    end
  end)

  it("across batches of events", function()
    for seed = 1001, 1003 do
      check_chain(seed, 9000)
    end
  end)

  it("and include plus exclude is the whole, in any metric, named at any place", function()
    local events = naive.random_events(support.generator(7), 500)
    local trace, bytes = naive.build(events), 0
    for _, event in ipairs(events) do
      bytes = bytes + event.bytes
    end
    for _, name in ipairs(NAMES) do
      equal(
        trace:include(name):metric("bytes"):total() + trace:metric("bytes"):exclude(name):total(),
        bytes
      )
    end
  end)
end)
