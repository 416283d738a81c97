-- What a trace inherits from the one that it was made of, and how it reports trouble.
local arguments = require("profsh.arguments")
local core = require("profsh.core")

local lineage = {}

---@class profsh.TraceState
---@field strict? boolean
---@field steps? string[] the verbs so far, in words
---@field is_difference? boolean
---@field is_bare_dump? boolean it holds only heap dumps, which have not been turned into events
---@field heaps? profsh.Heap[] kept open for as long as the trace
---@field sections? {first: integer, last: integer, earlier?: table} as chosen; -1 is the last
---@field extent? table

--- Also checks that a method was called on a trace.
---@param trace any
---@return profsh.TraceState
function lineage.state(trace)
  if core.type_name(trace) ~= "profsh.Trace" then
    arguments.fail("a trace's methods are called with a colon: trace:functions()")
  end
  return core.state(trace)
end

--- A matcher or another argument, in words.
---@param value any
---@return string
function lineage.spell(value)
  if type(value) == "function" then
    return "(a Lua function)"
  end
  return tostring(type(value) == "table" and rawget(value, "name") or value)
end

--- Makes `child` a view of `parent` through this verb.
---@param child profsh.Trace
---@param parent profsh.Trace
---@param verb string
---@param values any[]
---@return profsh.Trace
function lineage.derive(child, parent, verb, values)
  local from, to, words = core.state(parent), core.state(child), { verb }
  for index, value in ipairs(values) do
    words[index + 1] = lineage.spell(value)
  end
  to.strict, to.is_difference = from.strict, from.is_difference
  to.heaps, to.sections = from.heaps, from.sections
  to.steps = table.move(from.steps or {}, 1, #(from.steps or {}), 1, {})
  table.insert(to.steps, table.concat(words, " "))
  return child
end

local planted = setmetatable({}, { __mode = "k" })

--- Remembers which trace a tree is of, since the tree of a difference cannot be drawn by itself.
---@param root profsh.Node
---@param trace profsh.Trace
---@return profsh.Node
function lineage.plant(root, trace)
  planted[root] = trace
  return root
end

--- Nil for an inner node, and once the trace has been closed.
---@param node profsh.Node
---@return profsh.Trace?
function lineage.trace_of_tree(node)
  return planted[node] and not core.is_closed(planted[node]) and planted[node] or nil
end

---@param root profsh.Node
---@return boolean?
function lineage.is_tree_of_difference(root)
  return planted[root] and core.state(planted[root]).is_difference
end

local function function_names(trace)
  local names = {}
  for index, frame in ipairs(core.frames(trace)) do
    names[index] = frame.name
  end
  table.sort(names)
  return names
end

local function hint_for(trace, pattern)
  if type(pattern) ~= "string" or pattern:find("^/.*/$") or pattern:find("^%l+=") then
    return ""
  end
  local names = function_names(trace)
  local nearest = require("profsh.suggest")(pattern, names)
  for _, name in ipairs(nearest and {} or names) do
    if name:find(pattern, 1, true) and #name < (nearest and #nearest or math.huge) then
      nearest = name
    end
  end
  return nearest and ("; did you mean '%s'? A /regex/ matches part of a name"):format(nearest) or ""
end

--- A note, or under `strict` an error.
---@param trace profsh.Trace
---@param text string
function lineage.complain(trace, text)
  if core.state(trace).strict then
    error(text, 0)
  end
  require("profsh.messages").report("note", text)
end

local is_excused = false

--- Until the result is closed, matchers may match nothing: a saved view serves many traces.
---@return table
function lineage.excuse_unmatched()
  local before = is_excused
  is_excused = true
  return setmetatable({}, {
    __close = function()
      is_excused = before
    end,
  })
end

--- Reports matchers that matched nothing. Lua functions are left out: a shared rule often does not
--- apply, and there is nothing to quote.
---@param trace profsh.Trace
---@param unmatched any[]|string a list, or patterns on a line each
function lineage.report_unmatched(trace, unmatched)
  if type(unmatched) == "string" then
    for pattern in unmatched:gmatch("[^\n]+") do
      lineage.report_unmatched(trace, { pattern })
    end
    return
  end
  for _, matcher in ipairs(unmatched) do
    if type(matcher) ~= "function" and not is_excused then
      local text = "'%s' matches no function%s"
      lineage.complain(trace, text:format(lineage.spell(matcher), hint_for(trace, matcher)))
    end
  end
end

--- The matchers of a call as one list. A list of them, or a result table, stands for its items.
---@param verb string
---@return any[]
function lineage.matchers(verb, ...)
  local given, matchers = table.pack(...), {}
  for index = 1, math.max(given.n, 1) do
    local matcher = given[index]
    if matcher == nil then
      arguments.fail("%s takes a matcher: a name, a /regex/, a row, a frame or a function", verb)
    elseif type(matcher) == "table" and rawget(matcher, "name") == nil then
      table.move(matcher, 1, #matcher, #matchers + 1, matchers)
    else
      table.insert(matchers, matcher)
    end
  end
  return matchers
end

return lineage
