-- The model done the slow and obvious way: a trace is a list of events, each with its own stack.
local naive = {}

local function copy(event, stack)
  local changed = table.move(stack, 1, #stack, 1, {})
  local result = {}
  for key, value in pairs(event) do
    result[key] = value
  end
  result.stack = changed
  return result
end

--- `change` gives an event's new stack, or nothing to drop the event.
local function map(events, change)
  local result = {}
  for _, event in ipairs(events) do
    local stack = change(event.stack, event)
    result[#result + 1] = stack and copy(event, stack) or nil
  end
  return result
end

local function position(stack, name, from)
  for index = from or 1, #stack do
    if stack[index] == name then
      return index
    end
  end
end
naive.position = position

local function slice(stack, first, last)
  return table.move(stack, math.max(first, 1), last, 1, {})
end

local function each_frame(events, rename)
  return map(events, function(stack)
    local renamed = {}
    for _, name in ipairs(stack) do
      renamed[#renamed + 1] = rename(name)
    end
    return renamed
  end)
end

function naive.keep(events, holds)
  return map(events, function(stack, event)
    return holds(event) and stack
  end)
end

function naive.include(events, a, b)
  return map(events, function(stack)
    return (position(stack, a) or position(stack, b)) and stack
  end)
end

function naive.exclude(events, name)
  return map(events, function(stack)
    return not position(stack, name) and stack
  end)
end

function naive.sequence(events, a, b)
  return map(events, function(stack)
    return position(stack, a) and position(stack, b, position(stack, a) + 1) and stack
  end)
end

function naive.focus(events, name)
  return map(events, function(stack)
    return position(stack, name) and slice(stack, position(stack, name), #stack)
  end)
end

function naive.hide(events, hidden)
  return each_frame(events, function(name)
    return name ~= hidden and name or nil
  end)
end

function naive.only(events, a, b)
  return each_frame(events, function(name)
    return (name == a or name == b) and name or nil
  end)
end

--- `ends` tells which of the events are second ones, and `starts` which are first ones.
function naive.pair(events, starts, ends, key)
  local paired = {}
  for index, event in ipairs(events) do
    local partner
    for other_index, other in ipairs(events) do
      local follows = other.time > event.time or other.time == event.time and other_index > index
      local is_candidate = follows and ends(other) and event[key] and other[key] == event[key]
      if is_candidate and (not partner or other.time < partner.time) then
        partner = other
      end
    end
    if starts(event) then
      table.insert(paired, copy(event, event.stack))
      paired[#paired].partner = partner
    end
  end
  return paired
end

function naive.rename(events, old, new)
  return each_frame(events, function(name)
    return name == old and new or name
  end)
end

function naive.prune(events, name)
  return map(events, function(stack)
    return slice(stack, 1, position(stack, name) or #stack)
  end)
end

function naive.depth(events, count)
  return map(events, function(stack)
    return slice(stack, #stack - count + 1, #stack)
  end)
end

function naive.invert(events)
  return map(events, function(stack)
    local inverted = {}
    for index, name in ipairs(stack) do
      inverted[#stack + 1 - index] = name
    end
    return inverted
  end)
end

function naive.fold_recursion(events)
  return map(events, function(stack)
    local folded = {}
    for _, name in ipairs(stack) do
      folded = slice(folded, 1, (position(folded, name) or #folded + 1) - 1)
      folded[#folded + 1] = name
    end
    return folded
  end)
end

function naive.root(events, field)
  return map(events, function(stack, event)
    return table.move(stack, 1, #stack, 2, { event[field] })
  end)
end

--- One event for each nanosecond that an event lasts, with the original as `whole`. `cpu` is what
--- `share(event, offset)` says arises in that nanosecond.
function naive.moments(events, share)
  local moments = {}
  for _, event in ipairs(events) do
    for offset = 0, math.max(event.duration or 0, 1) - 1 do
      local moment = copy(event, event.stack)
      moment.time, moment.cpu, moment.whole = event.time + offset, share(event, offset), event
      table.insert(moments, moment)
    end
  end
  return moments
end

--- Sums `cpu` under each key that `keys_of` gives for an event, leaving out sums of 0.
function naive.sum(events, keys_of)
  local sums = {}
  for _, event in ipairs(events) do
    for key, times in pairs(keys_of(event.stack, event)) do
      sums[key] = (sums[key] or 0) + event.cpu * (tonumber(times) or 1)
    end
  end
  for key, sum in pairs(sums) do
    sums[key] = sum ~= 0 and sum or nil
  end
  return sums
end

naive.NAMES = { "a", "b", "c", "d", "e" }

function naive.random_events(random, count)
  local events = {}
  for index = 1, count do
    local stack, tid = {}, random(3)
    for depth = 1, random(0, 7) do
      stack[depth] = random(naive.NAMES)
    end
    events[index] = { stack = stack, cpu = random(50), bytes = random(0, 9), time = random(0, 999) }
    events[index].tid, events[index].thread = tid, "t" .. tid
    events[index].size = random(5) > 1 and random(-20, 300) or nil
  end
  return events
end

function naive.build(events)
  local builder = profsh.builder({
    metrics = { { "cpu", "ns" }, { "bytes", "bytes" } },
    fields = { time = "ns", tid = "number", thread = "text", size = "bytes" },
  })
  for _, event in ipairs(events) do
    local values = copy(event, {})
    values.stack = nil
    builder:add(event.stack, values)
  end
  return builder:finish()
end

--- A table's column by a key, as naive.sum gives it.
function naive.column(rows, key_of, name)
  local values = {}
  for _, row in ipairs(rows) do
    local key = type(key_of) == "string" and row[key_of] or key_of(row)
    assert(values[key] == nil, "two rows have one key")
    if row[name] ~= 0 then
      values[key] = row[name]
    end
  end
  return values
end

return naive
