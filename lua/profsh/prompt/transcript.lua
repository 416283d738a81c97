-- Records the lines that succeeded at the prompt, so that .save can write them as a script.
local inspect = require("profsh.present.inspect")

local transcript = {}

--- Lua allows 200 locals in a function.
local MOST_LOCALS = 150

--- A line that has succeeded. Its code is a statement, unless it has shown values.
---@class profsh.Entry
---@field code string
---@field shown? integer how many values of the expression were shown
---@field locals? string[] the statement's top-level locals, which the prompt has made globals
---@field runs_file? boolean it is a script that may use any global
---@field sets_last? boolean it is a script that has shown a table or a tree, which became `_`

---@type profsh.Entry[]
local entries = {}

---@param entry profsh.Entry
function transcript.add(entry)
  table.insert(entries, entry)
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

local function mentions(code, name)
  return code:find("%f[%w_]" .. name .. "%f[^%w_]") ~= nil
end

local function showing(entry, is_last_value_used)
  local code = entry.code:gsub(";%s*$", "") .. (entry.code:find("%-%-") and "\n" or "")
  if entry.shown > 1 then
    local template = "do\n  local values = { %s }\n  _ = values[1]\n"
      .. "  for index = 1, %d do\n    show(values[index])\n  end\nend"
    return template:format(code, entry.shown)
  end
  return is_last_value_used and ("_ = %s\nshow(_)"):format(code) or ("show(%s)"):format(code)
end

--- The names that a function may read or set after its own line. At the prompt that reaches the
--- global, or a local that later lines no longer see.
local function names_in_functions()
  local names = { trace = true, traces = true, _ = true } -- which profsh.report reads as globals
  for _, entry in ipairs(entries) do
    if entry.runs_file then
      return setmetatable({}, {
        __index = function()
          return true
        end,
      })
    end
    local has_function = mentions(entry.code, "function") or entry.code:find("<%s*%a+%s*>")
    for name in (has_function and entry.code or ""):gmatch("[%a_][%w_]*") do
      names[name] = true
    end
  end
  return names
end

--- A statement whose locals must become globals, as at the prompt.
local function exporting(entry)
  local names = table.concat(entry.locals, ", ")
  local globals = names:gsub("[%w_]+", "_ENV.%0")
  return ("do\n%s\n%s = %s\nend"):format(entry.code, globals, names)
end

--- The entries whose locals cannot simply stay locals, as keys.
local function entries_to_export()
  local global_names, chosen = names_in_functions(), {}
  local function add(entry)
    chosen[entry] = true
    for _, name in ipairs(entry.locals) do
      global_names[name] = true
    end
  end
  repeat -- A name that is exported once must be so everywhere, or an older local would hide it.
    local has_grown, count = false, 0
    for _, entry in ipairs(entries) do
      for _, name in ipairs(entry.locals or {}) do
        count = count + 1
        if not chosen[entry] and (global_names[name] or count > MOST_LOCALS) then
          add(entry)
          has_grown = true
        end
      end
    end
  until not has_grown
  return chosen
end

---@param usage string how to run it
---@return string
function transcript.script(usage)
  local lines, is_last_value_used, exported = {}, false, entries_to_export()
  local may_be_used_later = false
  for _, entry in ipairs(entries) do
    may_be_used_later = may_be_used_later
      or mentions(entry.code, "function") and mentions(entry.code, "_")
  end
  for index = #entries, 1, -1 do
    local entry = entries[index]
    local code, is_wanted = entry.code, is_last_value_used or may_be_used_later
    if (entry.shown or 0) > 0 then
      code = showing(entry, is_wanted)
    elseif exported[entry] then
      code = exporting(entry)
    elseif entry.sets_last and is_wanted then
      code = code .. "\n_ = profsh.last_shown()"
    end
    table.insert(lines, 1, code:find("^%s*%(") and ";" .. code or code)
    local sets_last = entry.sets_last or (entry.shown or 0) > 0
    is_last_value_used = is_last_value_used and not sets_last or mentions(entry.code, "_")
  end
  local template = "--- Saved from the prompt.\n-- Run it with: %s\n\n%s\n"
  return template:format(usage, table.concat(lines, "\n"))
end

return transcript
