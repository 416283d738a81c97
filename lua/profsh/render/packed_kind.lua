-- One kind of event as a page carries it: its stacks and events, which the core packs, and the
-- names that those refer to. assets/unpack.js reads both.
local colours = require("profsh.present.flame_colours")
local core = require("profsh.core")
local escape = require("profsh.escape")
local function_key = require("profsh.trace.function_key")
local ranking = require("profsh.present.ranking")

--- Up to these, nothing is merged unless the text would be too large.
local MOST_EVENTS, MOST_STACKS = 600000, 4000000
--- Far more events than that take long to sum, and lose most of their stacks anyway.
local VERY_MANY_EVENTS, ROWS_OF_VERY_MANY, STACKS_OF_VERY_MANY = 5000000, 360000, 600000
local MOST_STEPS = 500
--- Where stacks are merged, this many functions by each cost keep their exact numbers.
local EXACT_FUNCTIONS = 1000

--- A round length that divides the events' time into at most MOST_STEPS.
local function step_for(info)
  local shortest, power = (info.last_time * 1.0 - info.first_time) / MOST_STEPS, 1
  while 5 * power < shortest do
    power = power * 10
  end
  for _, digit in ipairs({ 1, 2 }) do
    if digit * power >= shortest then
      return digit * power
    end
  end
  return 5 * power
end

local function optional_text(text)
  return text and escape.terminal(text) or nil
end

local function key_of(named)
  return function_key(named.name, named.signature, named.module)
end

local function describe_function(frame, bare_name)
  return {
    name = escape.terminal(frame.name),
    signature = optional_text(frame.signature),
    module = optional_text(frame.module),
    bareName = optional_text(bare_name),
    colour = ("#%06x"):format(colours.of({ frame = frame }, false)),
  }
end

--- The view's functions, by its main metric, without the notes that a result would give.
local function functions_of(view)
  return require("profsh.table").wrap(core.functions(view))
end

--- For each metric, the costliest functions of the whole view, as {function, self, total}. Those
--- that the digest lacks are added to `functions`.
local function exact_costs(view, metrics, digest, functions)
  local numbers, costs = {}, {}
  for number, frame in ipairs(digest.frames) do
    numbers[key_of(frame)] = number
  end
  for index, metric in ipairs(metrics) do
    costs[index] = {}
    local all = functions_of(view:metric(metric))
    for position, row in ipairs((ranking.costliest_functions(all, EXACT_FUNCTIONS))) do
      local key = key_of(row)
      if not numbers[key] then
        table.insert(functions, describe_function(row))
        numbers[key] = #functions
      end
      costs[index][position] = { numbers[key], row.self, row.total }
    end
  end
  return costs
end

--- Arcs give no total for a function in a cycle of calls, nor for the metric `calls`.
local function mark_totals(view, metrics, digest, functions)
  local has_total = {}
  for _, metric in ipairs(metrics) do
    for _, row in ipairs(functions_of(view:metric(metric))) do
      has_total[key_of(row)] = has_total[key_of(row)] or row.total ~= nil
    end
  end
  for number, frame in ipairs(digest.frames) do
    functions[number].lacksTotal = not has_total[key_of(frame)]
  end
end

local function names_of(view, digest, keeps_threads)
  local kind, metrics = core.measure(view)
  local names = {
    functions = {},
    tracks = {},
    hasArcs = kind.stacks == "arcs",
    isDifference = core.state(view).is_difference or false,
    hasTimes = digest.has_times,
    hasLengths = digest.has_lengths,
    hasLifetimes = digest.has_lifetimes,
    accruals = digest.accruals,
    step = digest.step,
    lostThreads = not keeps_threads,
  }
  for number, frame in ipairs(digest.frames) do
    names.functions[number] = describe_function(frame, digest.bare_names[number])
  end
  for index, track in ipairs(digest.tracks) do
    names.tracks[index] = {
      tid = track.tid and tostring(track.tid),
      thread = optional_text(track.thread),
      hasTimes = track.has_times,
      isNegative = track.is_negative,
    }
  end
  if names.hasArcs then
    mark_totals(view, metrics, digest, names.functions)
  elseif digest.has_lighter then
    names.exactCosts = exact_costs(view, metrics, digest, names.functions)
  end
  return core.json.encode(names)
end

--- Packs the view with all its metrics into `room` bytes of text, merging as little as it can.
---@param view profsh.Trace
---@param info profsh.Info of that view, or of one with the same events
---@param room integer
---@param most_stacks? integer
---@return string names, string events
return function(view, info, room, most_stacks)
  local rows, stacks, keeps_threads = MOST_EVENTS, MOST_STACKS, true
  if info.events > VERY_MANY_EVENTS then
    rows, stacks = ROWS_OF_VERY_MANY, STACKS_OF_VERY_MANY
  end
  stacks = math.min(stacks, most_stacks or stacks)
  while true do
    local step = info.last_time and info.events > rows and step_for(info) or 0
    local digest = core.digest(view, rows, stacks, step, keeps_threads)
    local names, events =
      core.pack_as_text(names_of(view, digest, keeps_threads)), core.pack_as_text(digest.bytes)
    local size = #names + #events
    if size <= room or rows + stacks == 0 then
      return names, events
    end
    local share = 0.8 * room / size
    rows = math.floor(math.min(rows, info.events) * share)
    stacks = math.floor(math.min(stacks, digest.stack_count) * share)
    keeps_threads = keeps_threads and #digest.tracks <= rows
  end
end
