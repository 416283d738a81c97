-- The methods of a trace that return results. They are documented in types/trace.lua.
local arguments = require("profsh.arguments")
local core = require("profsh.core")
local trace_state = require("profsh.trace.state")
local matchers = require("profsh.trace.matchers")
local tables = require("profsh.table")

local results = {}

local KINDS_LISTED = 6

--- Says which of the trace's events and inputs a result does not count.
local function note_left_out(trace)
  local kind, others, inputs = core.left_out(trace)
  local note = require("profsh.messages").note
  if #others > 0 then
    local listed = table.concat(others, ", ", 1, math.min(#others, KINDS_LISTED))
    if #others > KINDS_LISTED then
      listed = ("%s and %d more"):format(listed, #others - KINDS_LISTED)
    end
    note(
      ("this counts the %s events; the trace also has %s (choose with --event)"):format(
        kind,
        listed
      )
    )
  end
  if inputs > 0 then
    note(("%d of the %d inputs recorded no %s events"):format(inputs, #core.inputs(trace), kind))
  end
end

--- The parts of a difference are not shares of its total, which may well be 0.
local function wrap(trace, cells, unmatched)
  note_left_out(trace)
  matchers.report_unmatched(trace, unmatched or {})
  return tables.wrap(cells, core.state(trace).is_difference)
end

function results:total()
  note_left_out(self)
  return core.total(self)
end

function results:functions()
  return wrap(self, core.functions(self))
end

for verb, are_callers in pairs({ callers = true, callees = false }) do
  results[verb] = function(self, ...)
    local unmatched = {}
    local cells = core.neighbours(self, matchers.list(verb, ...), unmatched, are_callers)
    return wrap(self, cells, unmatched)
  end
end

function results:edges(options)
  options = arguments.options(options, { "recursion", "roots" }, "edges")
  return wrap(self, core.edges(self, options.recursion, options.roots))
end

function results:stacks()
  return wrap(self, core.stacks(self))
end

function results:frames(...)
  return core.frames(self, ... ~= nil and matchers.list("frames", ...) or nil, {})
end

local AGGREGATES = { sum = true, min = true, max = true, mean = true, quantile = true }

--- Calls add(name, expression) for an expression, or for each in a table of them: first those in
--- the list, which are their own names, then the named ones in order of name.
local function each_expression(given, add)
  if type(given) ~= "table" then
    return add(given, arguments.expect(given, "string", "an expression"))
  end
  for _, item in ipairs(given) do
    each_expression(item, add)
  end
  for _, name in ipairs(arguments.keys(given)) do
    add(name, arguments.expect(given[name], "string", "an expression"))
  end
end

function results:group(...)
  local keys, aggregates = {}, {}
  each_expression({ ... }, function(name, expression)
    local list = AGGREGATES[expression:match("^%s*(%l+)%s*%(")] and aggregates or keys
    table.move({ name, expression }, 1, 2, #list + 1, list)
  end)
  return wrap(self, core.group(self, keys, aggregates))
end

local function names_and_expressions(...)
  local columns = {}
  each_expression({ ... }, function(name, expression)
    table.move({ name, expression }, 1, 2, #columns + 1, columns)
  end)
  return columns
end

function results:rows(...)
  local columns = names_and_expressions(...)
  if #columns == 0 then
    arguments.fail('rows takes the columns to list, as in rows("time", "size", "stack")')
  end
  return wrap(self, core.rows(self, columns))
end

function results:largest(count, ...)
  count = arguments.whole(count, 1, "largest")
  local columns = names_and_expressions(...)
  if #columns == 0 then
    arguments.fail('largest takes the columns to list, as in largest(10, "duration", "stack")')
  end
  return wrap(self, core.rows(self, columns, count))
end

function results:timeline(step)
  local length = arguments.time(step, "timeline")
  if length < 1 then
    arguments.fail("timeline takes a step above 0")
  end
  return wrap(self, core.timeline(self, length))
end

function results:time_step(most)
  most = arguments.whole(most, 1, "time_step")
  local whole = self:timeline(1 << 61)[1]
  local _, _, last, last_release = trace_state.extent(self)
  local span = 0
  if whole and last then
    span = math.max(last, last_release or last) - whole.time
  end
  local power = 1
  while span / (5 * power) > most do
    power = power * 10
  end
  if span / power <= most then
    return power
  elseif span / (2 * power) <= most then
    return 2 * power
  end
  return 5 * power
end

function results:calls(...)
  local calls <close> = self:single_calls(...)
  local columns = { { name = "leaf()" }, "time", "duration", "tid", "thread", "depth" }
  if calls:has("cpu") then
    table.insert(columns, 4, "cpu")
  end
  for _, field in ipairs({ "pid", "process", "category", "detail" }) do
    if calls:has(field) then
      table.insert(columns, field)
    end
  end
  if #core.inputs(calls) > 1 then
    table.insert(columns, "input")
  end
  return calls:rows(columns):sort("time")
end

function results:peak()
  return core.peak(self)
end

function results:tree()
  note_left_out(self)
  return trace_state.plant(core.tree(self), self)
end

function results:events(options)
  local order = arguments.options(options, { "order" }, "events").order or "time"
  arguments.one_of(order, { "file", "time" }, "events has no order")
  note_left_out(self)
  return core.events(self, order == "time")
end

return results
