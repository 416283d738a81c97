-- Amounts as people write them.
local core = require("profsh.core")

local units = {}

--- "2ms" is 2000000, "ns"; "4KiB" is 4096, "bytes"; "20%" is 0.2, "ratio"; "7" is 7 alone.
---@param text string
---@return number? value nil if the text is no amount
---@return string? unit
function units.parse(text)
  local digits, suffix = text:match("^%s*([-+]?[%d.]+[eE][-+]?%d+)%s*(.-)%s*$")
  if not digits then
    digits, suffix = text:match("^%s*([-+]?[%d.]+)%s*(.-)%s*$")
  end
  local number = digits and tonumber(digits)
  if not number or suffix == "" then
    return number
  elseif suffix == "%" then
    return number / 100, "ratio"
  end
  local factor, unit = core.unit(suffix)
  if not factor or math.abs(number * 1.0 * factor) >= 2.0 ^ 63 then
    return nil
  end
  return math.type(number) == "integer" and number * factor or math.floor(number * factor + 0.5),
    unit
end

return units
