-- The methods of a trace that return a new trace. They are documented in types/trace.lua.
local arguments = require("profsh.arguments")
local core = require("profsh.core")
local dates = require("profsh.dates")
local hooks = require("profsh.trace.hooks")
local trace_state = require("profsh.trace.state")
local matchers = require("profsh.trace.matchers")

local derive, fail = trace_state.derive, arguments.fail

local views = {}

function views:metric(...)
  arguments.expect((...), "string", "a metric's name")
  return derive(core.metric(self, { ... }), self, "metric", { ... })
end

function views:kind(name)
  return derive(core.kind(self, arguments.expect(name, "string", "a kind")), self, "kind", { name })
end

function views:at(moment)
  local time = moment == "peak" and core.peak(self) or arguments.time(moment, "at")
  return derive(core.at(self, time), self, "at", { moment })
end

for verb, id_field in pairs({ thread = "tid", process = "pid" }) do
  views[verb] = function(self, ...)
    local wanted, unmatched = {}, {}
    for index = 1, math.max(select("#", ...), 1) do
      local member = select(index, ...)
      if type(member) ~= "string" and not math.tointeger(member) then
        fail("%s takes ids or names, not %s", verb, type(member) == "table" and "a table" or member)
      end
      wanted[index] = type(member) == "string" and member or tostring(math.tointeger(member))
    end
    local view = core.members(self, id_field, verb, wanted, unmatched)
    for _, member in ipairs(unmatched) do
      trace_state.complain(self, ("the trace has no %s '%s'"):format(verb, member))
    end
    return derive(view, self, verb, wanted)
  end
end

function views:section(range)
  local first, last = arguments.sections(range, "section")
  local sections = 0
  for _, input in ipairs(core.inputs(self)) do
    sections = math.max(sections, input.sections)
  end
  if first >= sections then
    trace_state.complain(
      self,
      ("there is no section %d; the last is %d"):format(first, sections - 1)
    )
  end
  local view = derive(core.sections(self, first, last), self, "section", { range })
  core.state(view).sections = { first = first, last = last, earlier = core.state(self).sections }
  return view
end

local ANY = math.mininteger

local function derive_in_time(view, parent, verb, value)
  core.state(derive(view, parent, verb, { value })).is_time_filtered = true
  return view
end

--- The spans of a row: one for each input that it applies to.
local function add_spans(spans, row, inputs, by_pid)
  local start = arguments.time(row.time, "the `time` of a row for during")
  local length = arguments.time(row.duration, "the `duration` of a row for during")
  local finish = length > math.maxinteger - math.max(start, 0) and math.maxinteger or start + length
  local tid = row.tid and arguments.whole(row.tid, ANY, "the `tid` of a row for during") or ANY
  local pid = by_pid and arguments.whole(row.pid, ANY, "the `pid` of a row for during") or ANY
  for index, input in ipairs(inputs) do
    if row.input == input.path or not inputs[row.input] then
      local group = spans[tid == ANY and "anywhere" or "by_thread"]
      group[#group + 1] = ("jjjjj"):pack(index - 1, pid, tid, start, finish)
    end
  end
end

function views:during(rows)
  local inputs, spans = core.inputs(self), { anywhere = {}, by_thread = {} }
  for _, input in ipairs(inputs) do
    inputs[input.path] = true
  end
  arguments.expect(rows, "table", "the argument of during")
  local list = rawget(rows, "time") and { rows } or rows
  -- Two processes of one trace may use the same thread id.
  local by_pid = self:has("pid")
  for _, row in ipairs(list) do
    by_pid = by_pid and row.tid ~= nil and row.pid ~= nil
  end
  for _, row in ipairs(list) do
    add_spans(spans, row, inputs, by_pid)
  end
  if #spans.anywhere > 0 and #spans.by_thread > 0 then
    fail("during: either every row has a tid, or none has")
  end
  local packed = table.concat(spans.anywhere) .. table.concat(spans.by_thread)
  return derive_in_time(core.during(self, packed), self, "during", ("%d intervals"):format(#rows))
end

--- Each input has its own start, so a date becomes a span of time for each.
local function window_by_date(trace, verb, written)
  local spans = {}
  for index, input in ipairs(core.inputs(trace)) do
    if not input.start_date then
      local template = "%s does not record when it began; give a time since its start, such as 1.5s"
      require("profsh.error_kinds").raise("not_applicable", template:format(input.path))
    end
    local time = dates.resolve(written, input.start_date) - input.start_date
    local first = verb == "from" and time or math.mininteger + 1
    local last = verb == "to" and time or math.maxinteger
    spans[index] = ("jjjjj"):pack(index - 1, ANY, ANY, first, last)
  end
  return core.during(trace, table.concat(spans))
end

for _, verb in ipairs({ "from", "to" }) do
  views[verb] = function(self, moment)
    local written = dates.parse(moment)
    local view
    if written then
      view = window_by_date(self, verb, written)
    elseif verb == "from" then
      view = core.window(self, arguments.time(moment, verb), math.maxinteger)
    else
      view = core.window(self, math.mininteger, arguments.time(moment, verb))
    end
    return derive_in_time(view, self, verb, moment)
  end
end

function views:pair(second, ...)
  if core.type_name(second) ~= "profsh.Trace" then
    fail("pair takes the view whose events end those of this one, such as trace:kind(name)")
  end
  local keys = select("#", ...) > 0 and { ... } or { "tid" }
  for _, key in ipairs(keys) do
    arguments.expect(key, "string", "a key of pair")
  end
  return derive(core.pair(self, second, keys), self, "pair", keys)
end

function views:where(expression)
  local view, unmatched = core.where(self, arguments.expect(expression, "string", "an expression"))
  matchers.report_unmatched(self, unmatched)
  return derive(view, self, "where", { expression })
end

for _, verb in ipairs({ "include", "exclude", "focus", "hide", "only", "prune" }) do
  views[verb] = function(self, ...)
    local wanted, unmatched = matchers.list(verb, ...), {}
    local view = core.by_frames(self, verb, wanted, unmatched)
    matchers.report_unmatched(self, unmatched)
    return derive(view, self, verb, wanted)
  end
end

function views:sequence(...)
  local steps, unmatched = {}, {}
  for index = 1, math.max(select("#", ...), 1) do
    steps[index] = matchers.list("sequence", (select(index, ...)))
  end
  local view = core.sequence(self, steps, unmatched)
  matchers.report_unmatched(self, unmatched)
  return derive(view, self, "sequence", matchers.list("sequence", ...))
end

function views:depth(count)
  return derive(core.depth(self, arguments.whole(count, 1, "depth")), self, "depth", { count })
end

function views:invert()
  return derive(core.invert(self), self, "invert", {})
end

function views:fold_recursion()
  return derive(core.fold_recursion(self), self, "fold_recursion", {})
end

function views:inlines(on)
  local expand = on == nil or on == true or on == "on"
  if not expand and on ~= false and on ~= "off" then
    fail("inlines takes on or off, not '%s'", on)
  end
  local view = derive(core.inlines(self, expand), self, "inlines", { expand and "on" or "off" })
  for _, drop_details in ipairs(expand and core.state(view).detail_droppers or {}) do
    view = drop_details({ view })[1]
  end
  return view
end

--- Calls `ask` for each frame, and returns the answers that are not nil, as text.
local function answers_of(frames, ask)
  local answers = {}
  for _, frame in ipairs(frames) do
    local answer = ask(frame)
    if type(answer) == "table" or type(answer) == "function" then
      fail("the function gave a %s for %s; it must give text, or nil", type(answer), frame)
    end
    answers[frame] = answer and tostring(answer) or nil
  end
  return answers
end

local NAMERS = {
  module = function(frame)
    return frame.module or "(no module)"
  end,
  class = function(frame)
    return frame.class or "(no class)"
  end,
  package = function(frame)
    return frame.package or "(no package)"
  end,
  method = function(frame)
    return frame.method
  end,
  file = function(frame)
    return frame.file or "(no file)"
  end,
  line = function(frame)
    return frame.line and ("%s (%s:%d)"):format(frame.name, frame.file or "?", frame.line)
  end,
  address = function(frame)
    return frame.address and ("%s (0x%x)"):format(frame.name, frame.address)
  end,
}

function views:by(key)
  local namer = type(key) == "function" and key or NAMERS[key]
  if not namer then
    arguments.unknown("by has no key", key, arguments.keys(NAMERS))
  end
  local is_by_function = key == "class" or key == "package" or key == "method"
  local names = answers_of((is_by_function and core.function_frames or core.frames)(self), namer)
  local view = core.rename(self, names, key == "line" or key == "address", is_by_function)
  return derive(view, self, "by", { key })
end

local function namer_for(matcher, replacement)
  if type(replacement) == "function" then
    return replacement
  end
  arguments.expect(replacement, "string", "the replacement")
  local substitute = type(matcher) == "string"
    and core.substitution(matcher:gsub("^name=", ""), replacement)
  return function(frame)
    return substitute and substitute(frame.name) or replacement
  end
end

function views:rename(matcher, replacement)
  local unmatched = {}
  local frames = core.frames(self, matchers.list("rename", matcher), unmatched)
  local view = core.rename(self, answers_of(frames, namer_for(matcher, replacement)))
  matchers.report_unmatched(self, unmatched)
  return derive(view, self, "rename", { matcher, replacement })
end

function views:label(name, ask)
  arguments.expect(name, "string", "a label's name")
  for _, kind in ipairs(core.kinds(self)) do
    for _, metric in ipairs(kind.metrics) do
      if metric.name == name then
        fail("a label cannot be called '%s', which is a metric", name)
      end
    end
  end
  local values = answers_of(core.frames(self), arguments.expect(ask, "function", "a label's rule"))
  return derive(core.label(self, name, values), self, "label", { name })
end

function views:root(field)
  local view = core.root(self, arguments.expect(field, "string", "a field's name"))
  return derive(view, self, "root", { field })
end

function views:base(other, options)
  options = arguments.options(options, { "normalize" }, "base")
  if core.type_name(other) ~= "profsh.Trace" then
    fail("base takes another trace, such as profsh.open(path)")
  end
  local words = { core.inputs(other)[1].path, options.normalize and "normalized" or nil }
  local paired, drop_details = require("profsh.trace.pairing")({ self, other })
  local view = derive(core.base(paired[1], paired[2], options.normalize), self, "base", words)
  local state = core.state(view)
  state.is_difference = true
  state.detail_droppers = { drop_details, table.unpack(state.detail_droppers or {}) }
  return view
end

function views:apply(saved)
  if type(saved) ~= "string" and type(saved) ~= "function" then
    fail("apply takes the name of a saved view or a function, not %s", type(saved))
  end
  local _ <close> = type(saved) == "string" and matchers.excuse_unmatched() or nil
  local narrow = type(saved) == "string" and hooks.saved_view(saved) or saved
  local view = narrow(self)
  if core.type_name(view) ~= "profsh.Trace" then
    fail("the view %s must return a trace, not %s", trace_state.spell(saved), type(view))
  elseif type(saved) == "string" and view ~= self then
    local steps = { table.unpack(core.state(self).steps or {}) }
    table.insert(steps, "apply " .. saved)
    core.state(view).steps = steps
  end
  return view
end

function views:single_calls(...)
  local wanted, unmatched = ... ~= nil and matchers.list("calls", ...) or nil, {}
  local view = core.single_calls(self, wanted, unmatched)
  matchers.report_unmatched(self, unmatched)
  return derive(view, self, "single_calls", wanted or {})
end

return views
