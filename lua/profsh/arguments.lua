-- Checks what scripts pass to the API, and formats the error messages.
local suggest = require("profsh.suggest")
local units = require("profsh.units")

local arguments = {}

--- Raises an error without a position: the shell adds the script's file and line.
---@param template string as for string.format
function arguments.fail(template, ...)
  error(template:format(...), 0)
end

--- The string keys of a table, sorted.
---@param map table
---@return string[]
function arguments.keys(map)
  local keys = {}
  for key in pairs(map) do
    if type(key) == "string" then
      table.insert(keys, key)
    end
  end
  table.sort(keys)
  return keys
end

--- "PROBLEM 'word'; did you mean ...? There are: ...".
---@param problem string
---@param word any
---@param candidates string[]
---@return string
function arguments.describe_unknown(problem, word, candidates)
  local nearest = suggest(tostring(word), candidates)
  local hint = nearest and ("did you mean '%s'? There"):format(nearest) or "there"
  return ("%s '%s'; %s are: %s"):format(problem, word, hint, table.concat(candidates, ", "))
end

--- Raises an error with the message from `describe_unknown`.
---@param problem string
---@param word any
---@param candidates string[]
function arguments.unknown(problem, word, candidates)
  error(arguments.describe_unknown(problem, word, candidates), 0)
end

--- Raises as `unknown` does, unless the word is among the candidates.
---@param word any
---@param candidates string[]
---@param problem string
function arguments.one_of(word, candidates, problem)
  for _, candidate in ipairs(candidates) do
    if candidate == word then
      return
    end
  end
  arguments.unknown(problem, word, candidates)
end

---@generic T
---@param value T
---@param wanted string a Lua type
---@param what string
---@return T
function arguments.expect(value, wanted, what)
  if type(value) ~= wanted then
    arguments.fail("%s must be a %s, not %s", what, wanted, type(value))
  end
  return value
end

--- A table of options, perhaps nil, that may have only these keys.
---@param options? table
---@param known string[]
---@param owner string
---@return table
function arguments.options(options, known, owner)
  local is_known = {}
  for _, key in ipairs(known) do
    is_known[key] = true
  end
  for key in pairs(arguments.expect(options or {}, "table", "the options of " .. owner)) do
    if not is_known[key] then
      arguments.unknown(owner .. " has no option", key, known)
    end
  end
  return options or {}
end

--- A whole number of at least `least`, which may be written as text.
---@param value any
---@param least integer
---@param what string
---@return integer
function arguments.whole(value, least, what)
  local whole = math.tointeger(tonumber(value))
  if not whole or whole < least then
    arguments.fail("%s takes a whole number from %d up, not '%s'", what, least, value)
  end
  return whole --[[@as integer]]
end

--- Nanoseconds, from a number of them or from text such as "1.5s".
---@param value any
---@param what string
---@return integer
function arguments.time(value, what)
  local amount, unit = value, nil
  if type(value) == "string" then
    amount, unit = units.parse(value)
  end
  local time = type(amount) == "number" and math.tointeger(math.floor(amount + 0.5))
  if not time or (unit or "ns") ~= "ns" then
    arguments.fail(
      "%s takes a time such as '1.5s' or '20ms', or nanoseconds, not '%s'",
      what,
      value
    )
  end
  return math.tointeger(amount) or time --[[@as integer]]
end

--- Stands for the last section of each input.
arguments.LAST_SECTION = -1

--- The ends of a range of sections: 2, "1-3", "1-" or "last".
---@param range any
---@param what string
---@return integer first, integer last
function arguments.sections(range, what)
  local function number_of(word)
    local is_last = word == "last" or word == ""
    return is_last and arguments.LAST_SECTION or word and math.tointeger(tonumber(word))
  end
  local text = tostring(range)
  local from, to = text:match("^(%w+)%-(%w*)$")
  local first, last = number_of(from or text:match("^[^-].*")), number_of(to or text)
  if not first or not last or last ~= arguments.LAST_SECTION and first > last then
    arguments.fail("%s takes a number from 0, a range such as 1-3, or last, not '%s'", what, text)
  end
  return first, --[[@as integer]]
    last --[[@as integer]]
end

return arguments
