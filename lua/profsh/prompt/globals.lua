-- Copies of the prompt's globals, so that a line can be taken back: one that fails, or one that the
-- next line continues. What .save leaves out must leave no mark on the lines that it keeps.
local globals = {}

local next, rawset = next, rawset -- which a line may have replaced

---@param current table
---@return table
function globals.copy(current)
  local copy = {}
  for name, value in next, current do
    copy[name] = value
  end
  return copy
end

---@param current table
---@param copy table
function globals.restore(current, copy)
  for name in next, current do
    if copy[name] == nil then
      rawset(current, name, nil)
    end
  end
  for name, value in next, copy do
    rawset(current, name, value)
  end
end

return globals
