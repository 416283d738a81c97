-- Spells calls of a trace's verbs as Lua source, on one line.
local escape = require("profsh.escape")
local trace_state = require("profsh.trace.state")
local transcript = require("profsh.prompt.transcript")

local lua_code = {}

local FUNCTION_FIELDS = { "name", "signature", "module" }
--- A trace remembers only a description of these verbs' arguments.
local NOT_REPEATABLE = { base = true, during = true, label = true, sequence = true }

local function quoted(text)
  local body = text:gsub('["\\]', "\\%0")
  if escape.terminal(text) ~= text then
    body = body:gsub("[^ -~]", function(byte)
      return ("\\x%02x"):format(byte:byte())
    end)
  end
  return '"' .. body .. '"'
end

--- A string, a number, a boolean, or a row or frame that stands for one function.
---@param value any
---@return string
function lua_code.literal(value)
  if type(value) == "string" then
    return quoted(value)
  elseif type(value) == "number" or type(value) == "boolean" then
    return tostring(value)
  end
  local fields = {}
  for _, field in ipairs(FUNCTION_FIELDS) do
    if (value[field] or "") ~= "" then
      table.insert(fields, field .. " = " .. quoted(value[field]))
    end
  end
  return "{" .. table.concat(fields, ", ") .. "}"
end

--- Returns nil if a value is a function, which has no source.
---@param values any[]
---@return string?
function lua_code.arguments(values)
  local spelled = {}
  for index, value in ipairs(values) do
    if type(value) == "function" then
      return nil
    end
    spelled[index] = lua_code.literal(value)
  end
  return table.concat(spelled, ", ")
end

--- The view options of a command line, as method calls.
---@param given profsh.Inputs
---@return string
function lua_code.of_options(given)
  return (transcript.view_calls(given):gsub("\n%s*", " "))
end

--- The method calls that made a trace of the files at the prompt, or nil if one cannot be spelled.
---@param trace profsh.Trace
---@param first profsh.Inputs those of the command line that started the prompt
---@return string?
function lua_code.of_trace(trace, first)
  local last_option = first.merged and trace_state.of(first.merged).last_verb
  local calls, verb = "", trace_state.of(trace).last_verb
  while verb and verb ~= last_option do
    local arguments = not NOT_REPEATABLE[verb.name] and lua_code.arguments(verb.values)
    if not arguments then
      return nil
    end
    calls = (":%s(%s)%s"):format(verb.name, arguments, calls)
    verb = verb.earlier
  end
  return verb and lua_code.of_options(first) .. calls or calls
end

return lua_code
