-- Records the lines that succeeded at the prompt, so that .save can write them as a script.
local inspect = require("profsh.present.inspect")

local transcript = {}

local SHOW_EACH = [[
for index, value in ipairs({ %s }) do
  _ = index == 1 and value or _
  show(value)
end]]

---@type {code: string, shown: integer}[]
local entries = {}

--- Adds a statement, or an expression of which `shown` values were shown.
---@param code string
---@param shown? integer
function transcript.add(code, shown)
  table.insert(entries, { code = code, shown = shown or 0 })
end

function transcript.drop_last()
  table.remove(entries)
end

--- Formats a list of arguments as Lua source.
---@param values any[]
---@return string
function transcript.arguments(values)
  local spelled = {}
  for index, value in ipairs(values) do
    spelled[index] = inspect(value)
  end
  return table.concat(spelled, ", ")
end

--- A line's view options as method calls. The first `count` of them are those of a baseline.
---@param given profsh.Inputs
---@param count? integer
---@return string
function transcript.view_calls(given, count)
  local calls = count and given.parent and transcript.view_calls(given.parent, math.maxinteger)
    or ""
  for position, step in ipairs(given.line.steps) do
    local key, arguments = step.option.key, transcript.arguments(step.values)
    if key == "during" then
      key, arguments = "apply", ("function(t) return t:during(t:calls(%s)) end"):format(arguments)
    elseif key == "label" then
      arguments = ("%s, function(frame) return %s end"):format(
        inspect(step.values[1]),
        step.values[2]
      )
    elseif key == "base" and not count then
      arguments = ("profsh.open(%s, %s)%s, %s"):format(
        arguments,
        inspect(given:open_options()),
        transcript.view_calls(given, position - 1),
        inspect({ normalize = given.line.settings.normalize or false })
      )
    end
    if not count or position <= count and key ~= "base" then
      calls = ("%s:%s(%s)"):format(calls, key, arguments)
    end
  end
  return calls
end

--- The last argument of profsh.report, which makes it apply the options of `.open` and `.use` to a
--- baseline.
---@param given profsh.Inputs
---@return string
function transcript.recipe(given)
  local template = "{ open = %s, view = function(other) return other%s end }"
  return template:format(
    inspect(given:open_options()),
    transcript.view_calls(given, math.maxinteger)
  )
end

local function statement_of(entry, is_last_value_used)
  local code = entry.code
  if entry.shown == 0 then
    return code:find("^%s*%(") and ";" .. code or code
  end
  code = code:gsub(";%s*$", "") .. (code:find("%-%-") and "\n" or "")
  if entry.shown > 1 then
    return SHOW_EACH:format(code)
  end
  return is_last_value_used and ("_ = %s\nshow(_)"):format(code) or ("show(%s)"):format(code)
end

---@param usage string how to run it
---@return string
function transcript.script(usage)
  local lines, is_last_value_used = {}, false
  for index = #entries, 1, -1 do
    local entry = entries[index]
    table.insert(lines, 1, statement_of(entry, is_last_value_used))
    is_last_value_used = is_last_value_used and entry.shown == 0
      or entry.code:find("%f[%w_]_%f[^%w_]") ~= nil
  end
  return ("--- Saved from the prompt.\n-- Run it with: %s\n\n%s\n"):format(
    usage,
    table.concat(lines, "\n")
  )
end

return transcript
