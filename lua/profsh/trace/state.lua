-- What a trace inherits from the one that it was made of, and how it reports trouble.
local arguments = require("profsh.arguments")
local core = require("profsh.core")

local trace_state = {}

---@class profsh.TraceState
---@field strict? boolean
---@field steps? string[] the verbs so far, in words
---@field last_verb? {name: string, values: any[], earlier?: table} the same, to be applied again
---@field is_difference? boolean
---@field detail_droppers? profsh.DetailDropper[] with which each `base` paired its functions
---@field is_time_filtered? boolean by from, to or during
---@field is_bare_dump? boolean it holds only heap dumps, which have not been turned into events
---@field heaps? profsh.Heap[] kept open for as long as the trace
---@field sections? {first: integer, last: integer, earlier?: table} as chosen; -1 is the last
---@field extent? table
---@field unmatched? string[] what in the view options matched nothing
---@field sources? profsh.Trace[] the two sides of a difference that --base made

--- Returns the trace's state. Raises an error if the value is not a trace.
---@param trace any
---@return profsh.TraceState
function trace_state.of(trace)
  if core.type_name(trace) ~= "profsh.Trace" then
    arguments.fail("a trace's methods are called with a colon: trace:functions()")
  end
  return core.state(trace)
end

--- A matcher or another argument, in words.
---@param value any
---@return string
function trace_state.spell(value)
  if type(value) == "function" then
    return "(a Lua function)"
  end
  return tostring(type(value) == "table" and rawget(value, "name") or value)
end

--- Gives `child` the settings and steps of `parent`.
---@param child profsh.Trace
---@param parent profsh.Trace
---@return profsh.Trace
function trace_state.inherit(child, parent)
  local from, to = core.state(parent), core.state(child)
  to.strict, to.is_difference = from.strict, from.is_difference
  to.unmatched, to.sources = from.unmatched, from.sources
  to.detail_droppers = from.detail_droppers
  to.heaps, to.sections = from.heaps, from.sections
  to.steps = table.move(from.steps or {}, 1, #(from.steps or {}), 1, {})
  to.last_verb, to.is_time_filtered = from.last_verb, from.is_time_filtered
  return child
end

--- Makes `child` a view of `parent` through this verb.
---@param child profsh.Trace
---@param parent profsh.Trace
---@param verb string
---@param values any[]
---@return profsh.Trace
function trace_state.derive(child, parent, verb, values)
  local to, words = core.state(trace_state.inherit(child, parent)), { verb }
  for index, value in ipairs(values) do
    words[index + 1] = trace_state.spell(value)
  end
  table.insert(to.steps, table.concat(words, " "))
  to.last_verb = { name = verb, values = values, earlier = to.last_verb }
  return child
end

local planted = setmetatable({}, { __mode = "k" })

--- Remembers which trace a tree is of, since the tree of a difference cannot be drawn by itself.
---@param root profsh.Node
---@param trace profsh.Trace
---@return profsh.Node
function trace_state.plant(root, trace)
  planted[root] = trace
  return root
end

--- Returns the trace of a tree's root. Returns nil for an inner node, and once the trace has been
--- closed.
---@param node profsh.Node
---@return profsh.Trace?
function trace_state.trace_of_tree(node)
  return planted[node] and not core.is_closed(planted[node]) and planted[node] or nil
end

---@param root profsh.Node
---@return boolean?
function trace_state.is_tree_of_difference(root)
  return planted[root] and core.state(planted[root]).is_difference
end

--- Returns the number of events and their range of time. The result is cached, since it takes a
--- pass over the events.
---@param trace profsh.Trace
---@return integer events, integer? first_time, integer? last_time, integer? last_release
function trace_state.extent(trace)
  local state = core.state(trace)
  state.extent = state.extent or { core.extent(trace) }
  return state.extent[1], state.extent[2], state.extent[3], state.extent[4]
end

--- Raises an error at once if the whole tree exceeds the limit of `invert`. An inverted tree can
--- grow with the square of the depth, so walking it would run out of memory first.
---@param root profsh.Node
function trace_state.check_whole_tree(root)
  local trace = root.facts.inverted and trace_state.trace_of_tree(root)
  if not trace then
    return
  end
  local catch = require("profsh.error_kinds").catch
  local _, problem = catch("too_large", core.events, trace, false) -- inverts every stack
  if problem then
    arguments.fail("a bottom-up tree cannot be shown whole; give --limit N (%s)", problem)
  end
end

local complaints

--- Until the returned value is closed, each complaint is also added to the list.
---@param list string[]
---@return table
function trace_state.collect_complaints(list)
  local before = complaints
  complaints = list
  return setmetatable({}, {
    __close = function()
      complaints = before
    end,
  })
end

--- Says that a filter matched nothing: as a note, or under `strict` as an error.
---@param trace profsh.Trace
---@param text string
---@param hint? string
function trace_state.complain(trace, text, hint)
  if complaints then
    table.insert(complaints, text)
  end
  if core.state(trace).strict then
    error(text .. (hint or ""), 0)
  end
  require("profsh.messages").note_on_command(text .. (hint or ""))
end

return trace_state
