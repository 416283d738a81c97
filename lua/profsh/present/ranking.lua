-- Chooses which rows to keep when a table is too long to show whole.
local function_key = require("profsh.trace.function_key")

local ranking = {}

--- The rows with the largest values of a column, whatever their sign, and the largest left out.
---@param rows profsh.Table
---@param column string
---@param count integer
---@return table[], number?
function ranking.largest(rows, column, count)
  local sorted, kept = rows:sort("-" .. column), {}
  local first, last = 1, #sorted
  while first <= last do
    local high, low = sorted[first], sorted[last]
    local row = math.abs(low[column] or 0) > math.abs(high[column] or 0) and low or high
    if #kept == count then
      return kept, math.abs(row[column] or 0)
    end
    table.insert(kept, row)
    if row == high then
      first = first + 1
    else
      last = last - 1
    end
  end
  return kept
end

--- The `count` functions with the largest self cost, then any others among the `count` with the
--- largest total. Also returns the largest cost that was left out.
---@param all profsh.Table
---@param count integer
---@return table[], number?
function ranking.costliest_functions(all, count)
  local chosen, is_chosen, left_out = {}, {}, nil
  for _, column in ipairs({ "self", "total" }) do
    local rows, rest = ranking.largest(all, column, count)
    for _, row in ipairs(rows) do
      local key = function_key(row.name, row.signature, row.module)
      if not is_chosen[key] then
        is_chosen[key] = true
        table.insert(chosen, row)
      end
    end
    left_out = rest and math.max(rest, left_out or 0)
  end
  return chosen, left_out
end

return ranking
