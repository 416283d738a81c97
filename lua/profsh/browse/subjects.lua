-- The function that a row stands for, which is the subject of a verb.
local escape = require("profsh.escape")
local function_key = require("profsh.trace.function_key")
local profsh = require("profsh")

local subjects = {}

--- A row of a table or a frame.
---@alias profsh.Subject {name: string, signature: string?, module: string?}|profsh.Frame

---@param subject profsh.Subject
---@return string
function subjects.key(subject)
  return function_key(subject.name, subject.signature, subject.module)
end

--- The name in full, with the signature and module.
---@param subject profsh.Subject
---@return string
function subjects.spell(subject)
  local text = subject.name
  if (subject.signature or "") ~= "" then
    text = text .. " " .. tostring(subject.signature)
  end
  if (subject.module or "") ~= "" then
    text = text .. " in " .. tostring(subject.module)
  end
  return text
end

--- A matcher for this name, even if the name looks like a /regex/ or like `module=...`.
---@param name string
---@return string
function subjects.pattern(name)
  if name == "" or name:find("^/") or name:find("^%l+=") then
    return "/^" .. escape.regex(name) .. "$/"
  end
  return name
end

--- The simplest matcher for just this function: its name, unless another function shares that.
--- Returns nil if the trace has no function of the name.
---@param trace profsh.Trace
---@param subject profsh.Subject
---@return string|table|nil
function subjects.matcher(trace, subject)
  local pattern = subjects.pattern(subject.name)
  local namesakes = #trace:frames(pattern)
  local exact = { name = subject.name, signature = subject.signature, module = subject.module }
  local own = #trace:frames(profsh.kind_of(subject) == "frame" and subject or exact)
  if namesakes == 0 then
    return nil
  elseif own == 0 or own == namesakes then -- a script's row may have only the name
    return pattern
  elseif #trace:frames(exact) ~= own then
    exact.module = nil -- in a difference, a paired function has none, although its frames do
  end
  return exact
end

--- The position of the function in a table of functions, or else of the first with its name.
---@param rows profsh.Table
---@param subject? profsh.Subject
---@return integer?
function subjects.position(rows, subject)
  if not subject then
    return nil
  end
  local wanted, key, namesake = subject.name, subjects.key(subject), nil
  for index, name in ipairs(rows:values("name")) do
    if name == wanted and subjects.key(rows[index]) == key then
      return index
    elseif name == wanted then
      namesake = namesake or index
    end
  end
  return namesake
end

--- The child of a tree's node that is this function.
---@param node profsh.Node
---@param subject profsh.Subject
---@return profsh.Node?
function subjects.child(node, subject)
  local name, key = subject.name, subjects.key(subject)
  for _, child in ipairs(node.children) do
    if child.name == name and subjects.key(child.frame) == key then
      return child
    end
  end
end

--- The frames along the heaviest branches that lead to a function whose name matches.
---@param trace profsh.Trace
---@param matches fun(text: string): boolean
---@return profsh.Frame[]?
function subjects.path_to(trace, matches)
  local path = {}
  local function is_wanted(frame)
    return matches(frame.name)
  end
  local node = trace:include(is_wanted):tree().children[1]
  while node do
    table.insert(path, node.frame)
    if matches(node.name) then
      return path
    end
    node = node.children[1]
  end
end

return subjects
