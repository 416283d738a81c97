-- Rows with gprofng's columns of numbers. A sheet has a series for each column and compared
-- experiment; `collect` runs a query for each, and a row holds its value in each series.
local sheet = {}

---@class gprofng.Series
---@field column gprofng.Column
---@field side integer
---@field view? profsh.Trace
---@field total integer
---@field is_hidden? boolean it is there only to sort by

---@class gprofng.Sheet
---@field state gprofng.State
---@field series gprofng.Series[]
---@field label? string stands for both flavours, where a report has only one
---@field sorted_by integer a series
local Sheet = {}
Sheet.__index = Sheet

local FLAVOURS = { e = "Excl.", i = "Incl." }

---@param state gprofng.State
---@param label? string
---@return gprofng.Sheet
function sheet.new(state, label)
  local self, first_of = { state = state, series = {}, label = label }, {}
  local function add(column, is_hidden)
    local key = (label or column.flavour) .. column.metric.name
    for side, trace in ipairs(first_of[key] and {} or state:sides()) do
      local view = state:view(trace, column.metric)
      local series = { column = column, side = side, view = view, is_hidden = is_hidden }
      series.total = view and view:total() or 0
      table.insert(self.series, series)
      first_of[key] = first_of[key] or #self.series
    end
    return first_of[key]
  end
  for _, column in ipairs(state.columns) do
    add(column)
  end
  self.sorted_by = add(state.sort, true)
  return setmetatable(self, Sheet)
end

--- A row of zeros.
---@param name string
---@return table
function Sheet:row(name)
  local row = { name = name }
  for index = 1, #self.series do
    row[index] = 0
  end
  return row
end

--- The row "<Total>".
---@return table
function Sheet:totals()
  local row = { name = "<Total>" }
  for index, series in ipairs(self.series) do
    row[index] = series.total
  end
  return row
end

--- Calls query(view, add, flavour) for each series, where add(name, value) adds to the row of that
--- name and returns it. The result has the rows in a list and by name.
---@param query fun(view: profsh.Trace, add: function, flavour: string)
---@return table
function Sheet:collect(query)
  local rows = {}
  for index, series in ipairs(self.series) do
    local function add(name, value)
      local row = rows[name]
      if not row then
        row = self:row(name)
        rows[name] = row
        rows[#rows + 1] = row
      end
      row[index] = row[index] + value
      return row
    end
    if series.view then
      query(series.view, add, series.column.flavour)
    end
  end
  return rows
end

---@param rows table[]
---@return table[] rows
function Sheet:sort(rows)
  local key, is_reversed = self.sorted_by, self.state.sort.is_reversed or false
  table.sort(rows, function(a, b)
    if a[key] ~= b[key] and not self.state.sorts_by_name then
      return (a[key] > b[key]) ~= is_reversed
    end
    if a.number and not self.state.sorts_by_name then
      return a.number < b.number
    end
    return a.name ~= b.name and (a.name < b.name) ~= (is_reversed and self.state.sorts_by_name)
  end)
  return rows
end

--- As in the original, an exact zero has no decimals.
local function amount(value, unit, sign)
  if unit ~= "ns" then
    return ("%" .. sign .. "d"):format(value)
  end
  return value == 0 and sign .. "0.   " or ("%" .. sign .. ".3f"):format(value / 1e9)
end

local function value_cell(series, value, base, mode)
  if series.side == 1 or mode == "on" then
    return amount(value, series.column.metric.unit, "")
  elseif mode == "delta" then
    return amount(value - base, series.column.metric.unit, "+")
  elseif base == 0 then
    return value == 0 and "x 1.000" or "x >99.999"
  end
  return value / base > 99.999 and "x >99.999" or ("x %.3f"):format(value / base)
end

function Sheet:cells(row, whole)
  local cells = {}
  for index, series in ipairs(self.series) do
    local value, total = row[index], (whole or {})[index] or series.total
    if series.column.has_value and not series.is_hidden then
      local base = row[index - series.side + 1]
      cells[#cells + 1] = value and value_cell(series, value, base, self.state.compare) or ""
    end
    if series.column.has_percent and not series.is_hidden then
      local percent = (value == 0 or total == 0) and "0.  "
        or ("%.2f"):format(100 * (value or 0) / total)
      cells[#cells + 1] = value and percent or ""
    end
  end
  return cells
end

function Sheet:headings()
  local lines = { { name = "Name" }, { name = "" }, { name = "" } }
  for _, series in ipairs(self.series) do
    local column, shown = series.column, not series.is_hidden
    local flavour = (self.label or FLAVOURS[column.flavour])
      .. (self.state.compare and " " .. series.side or "")
    local units = {}
    if column.has_value then
      table.insert(units, column.metric.unit == "ns" and "sec." or "")
    end
    if column.has_percent then
      table.insert(units, "%")
    end
    for position, unit in ipairs(shown and units or {}) do
      table.insert(lines[1], position == 1 and flavour or "")
      table.insert(lines[2], position == 1 and column.metric.name or "")
      table.insert(lines[3], unit)
    end
  end
  return lines
end

--- Writes headings and rows. A row's `mark` goes just before its name, and its `lead` before all.
---@param rows table[]
---@param whole? integer[] what percentages are of, if not the totals
function Sheet:write(rows, whole)
  local lines, widths = self:headings(), {}
  for _, row in ipairs(rows) do
    local line = self:cells(row, whole)
    line.name, line.mark, line.lead = profsh.escape.terminal(row.name), row.mark, row.lead
    table.insert(lines, line)
  end
  for _, line in ipairs(lines) do
    for position, cell in ipairs(line) do
      widths[position] = math.max(widths[position] or 0, #cell)
    end
  end
  for _, line in ipairs(lines) do
    for position, cell in ipairs(line) do
      line[position] = (" "):rep(widths[position] - #cell) .. cell
    end
    local lead = line.lead or rows[1] and rows[1].lead and "   " or ""
    local name = line.name ~= "" and "  " .. (line.mark or " ") .. line.name or ""
    local text = (lead .. table.concat(line, "  ") .. name):match("^.*%S")
    self.state:write(text and text .. "\n" or "")
  end
  self.state:write("\n")
end

--- Writes a sorted list, after its title and the row of totals, within the limit.
---@param title string
---@param rows table[]
function Sheet:write_list(title, rows)
  local state, sort = self.state, self.state.sort
  local flavour = (self.label or sort.flavour == "e") and "Exclusive" or "Inclusive"
  local key = state.sorts_by_name and "Name" or flavour .. " " .. sort.metric.title
  state:write(("%s sorted by metric: %s\n\n"):format(title, key))
  for side, path in ipairs(state.compare and state.paths or {}) do
    state:write(("Experiment %d is %s\n"):format(side, profsh.escape.terminal(path)))
  end
  local shown = { self:totals() }
  local count = state:limited(#rows + 1) - 1 -- the row of totals counts towards the limit
  table.move(self:sort(rows), 1, count, 2, shown)
  self:write(shown)
end

return sheet
