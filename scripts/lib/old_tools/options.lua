-- Reads a command line as getopt_long does, for the scripts that stand in for older tools.

---@class profsh.OldOption
---@field [1] string its key in the result
---@field takes? "text"|"texts"|"number"|"ratio"
---@field choices? string the only texts that it takes, as in y|n

--- Stores one option, and returns whether it consumed `value`.
local function store(found, option, spelling, value)
  local key = option[1]
  if not option.takes then
    found[key] = true
    return false
  elseif not value then
    profsh.usage(spelling .. " needs a value")
  elseif option.takes == "texts" then
    found[key] = found[key] or {}
    table.insert(found[key], value)
  elseif option.takes == "number" then
    found[key] = math.tointeger(tonumber(value))
    if not found[key] then
      profsh.usage(("%s takes a whole number, not '%s'"):format(spelling, value))
    end
  elseif option.takes == "ratio" then
    found[key] = tonumber(value)
    if not found[key] then
      profsh.usage(("%s takes a number, not '%s'"):format(spelling, value))
    end
  elseif
    option.choices and not ("|" .. option.choices .. "|"):find("|" .. value .. "|", 1, true)
  then
    profsh.usage(("%s takes %s, not '%s'"):format(spelling, option.choices, value))
  else
    found[key] = value
  end
  return true
end

--- Returns a table with the options by key, and the other words in its array part.
---@param words string[]
---@param known table<string, profsh.OldOption> by spelling, dashes included
---@return table
return function(words, known)
  local found, index, has_ended = {}, 1, false
  local function take(spelling, attached)
    local option = known[spelling]
    if not option then
      profsh.usage(("unknown option %s; try --help"):format(spelling))
    end
    local is_used = store(found, option, spelling, attached or words[index + 1])
    if is_used and not attached then
      index = index + 1
    end
    return is_used
  end
  while words[index] do
    local word = words[index]
    if has_ended or not word:find("^%-.") then
      table.insert(found, word)
    elseif word == "--" then
      has_ended = true
    elseif word:find("^%-%-") then
      take(word:match("^[^=]*"), word:match("=(.*)"))
    else
      for at = 2, #word do
        if take("-" .. word:sub(at, at), at < #word and word:sub(at + 1) or nil) then
          break
        end
      end
    end
    index = index + 1
  end
  return found
end
