-- What the reports on memory, locks and I/O share: an amount with its count, by caller or by key.
local costs = {}

--- A metric, and the one that counts its events if the trace has that.
---@class profsh.Costs
---@field view profsh.Trace
---@field private amount string
---@field private count? string
local Costs = {}
Costs.__index = Costs

---@param trace profsh.Trace
---@param amount string
---@param count? string
---@return profsh.Costs
function costs.of(trace, amount, count)
  local view, counted = trace:metric(amount), nil
  if view:info({ events = false }).units[count] then
    view, counted = trace:metric(amount, count), count
  end
  return setmetatable({ view = view, amount = amount, count = counted }, Costs)
end

--- The rows that have any cost, with the amount and the count first, under their own names.
---@private
function Costs:tidy(rows, part, ...)
  local columns = { { [self.amount] = part }, ... }
  if self.count then
    table.insert(columns, 2, { [self.count] = self.count .. "_" .. part })
  end
  -- Reading a row builds its stack, which is slow. So rows with stacks are tested by their amount
  -- alone, and the table is cut after the last row that has a cost.
  local tidied, count = rows:select(table.unpack(columns)), 0
  if ... ~= "stack" then
    return tidied:filter(function(row)
      return row[self.amount] ~= 0 or (row[self.count] or 0) ~= 0
    end)
  end
  for index, row in ipairs(tidied:select(self.amount)) do
    if row[self.amount] ~= 0 then
      count = index
    end
  end
  return tidied:head(count)
end

--- By the innermost function.
---@return profsh.Table
function Costs:by_caller()
  local rows = self.view:functions()
  local tidied, is_detail = self:tidy(rows, "self", "name", "signature", "module"), {}
  for _, column in ipairs(rows.columns) do
    is_detail[column.name] = column.detail
  end
  for _, column in ipairs(tidied.columns) do
    column.detail = is_detail[column.name]
  end
  return tidied
end

--- By a field, by "stack", or by an expression under this name.
---@param name string
---@param expression? string
---@return profsh.Table
function Costs:by(name, expression)
  return self:tidy(self.view:group({ [name] = expression or name }), "total", name)
end

return costs
