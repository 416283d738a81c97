--- Reads the kit's limits.
local limits = {}

--- The ratio in a file that holds a percentage.
---@param file string
---@return number
function limits.share(file)
  return assert(tonumber(profsh.read_text(file):match("^[%d.]+")), file .. " has no number") / 100
end

return limits
