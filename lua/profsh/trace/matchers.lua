-- Gathers the matchers of a call, and reports those that matched nothing.
local arguments = require("profsh.arguments")
local core = require("profsh.core")
local trace_state = require("profsh.trace.state")

local matchers = {}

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

--- Returns a hint about --inlines if the pattern matches a call that the compiler inlined.
local function inlines_hint(trace, pattern)
  if type(pattern) ~= "string" or trace:info({ events = false }).stacks == "arcs" then
    return nil
  end
  local expanded <close> = core.inlines(trace, true)
  if #core.frames(expanded, { pattern }, {}) > 0 then
    return "; it matches inlined code, so put --inlines before it"
  end
end

local is_excused = false

--- Stops reporting unmatched matchers until the returned value is closed. A saved view needs this,
--- as it is meant for many traces.
---@return table
function matchers.excuse_unmatched()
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
function matchers.report_unmatched(trace, unmatched)
  if type(unmatched) == "string" then
    for pattern in unmatched:gmatch("[^\n]+") do
      matchers.report_unmatched(trace, { pattern })
    end
    return
  end
  for _, matcher in ipairs(unmatched) do
    if type(matcher) ~= "function" and not is_excused then
      local text = ("'%s' matches no function"):format(trace_state.spell(matcher))
      trace_state.complain(trace, text, inlines_hint(trace, matcher) or hint_for(trace, matcher))
    end
  end
end

--- The matchers of a call as one list. A list of them, or a result table, stands for its items.
---@param verb string
---@return any[]
function matchers.list(verb, ...)
  local given, list = table.pack(...), {}
  for index = 1, math.max(given.n, 1) do
    local matcher = given[index]
    if matcher == nil then
      arguments.fail("%s takes a matcher: a name, a /regex/, a row, a frame or a function", verb)
    elseif type(matcher) == "table" and rawget(matcher, "name") == nil then
      table.move(matcher, 1, #matcher, #list + 1, list)
    else
      table.insert(list, matcher)
    end
  end
  return list
end

return matchers
