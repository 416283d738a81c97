-- Turns tables, trees and traces into cells of plain text, for the formats that people read.
local escape = require("profsh.escape")
local format = require("profsh.format")
local outline = require("profsh.present.outline")

local grid = {}

---@class profsh.GridColumn
---@field name string
---@field cells string[] without control characters
---@field values any[] the values that the cells show
---@field is_text? boolean
---@field unit? string
---@field shares? table<integer, number> each cell's part of the whole
---@field callers? string[][] after `unfold_stacks`: the frames outside each cell's, innermost first
---@field branches? string[] a tree's lines, to draw before the cells

---@class profsh.Grid
---@field columns profsh.GridColumn[] numbers first, so that a long name displaces nothing
---@field count integer
---@field caption? string what the percentages are shares of
---@field footer? string what was left out

local IS_TEXT = { text = true, stack = true, boolean = true }
--- A grid is held whole, and one row for each depth of a deep stack would fill any memory.
local MOST_FRAMES = 20000000

local function column_of(rows, name, unit, whole)
  local column = { name = escape.terminal(name), unit = unit, is_text = IS_TEXT[unit], cells = {} }
  column.values, column.shares = {}, whole and whole ~= 0 and {} or nil
  local is_empty = #rows > 0
  local previous, cell = nil, format.value(nil) -- sorted rows repeat their amounts
  for index, row in ipairs(rows) do
    local value = row[name]
    is_empty = is_empty and (value == nil or value == "")
    if value ~= previous then
      previous, cell = value, format.value(value, unit)
      cell = type(value) == "number" and cell or escape.terminal(cell)
    end
    column.values[index], column.cells[index] = value, cell
    if column.shares and type(value) == "number" then
      column.shares[index] = value / math.abs(whole + 0.0)
    end
  end
  return not is_empty and column or nil
end

local function varies(rows, key)
  for _, row in ipairs(rows) do
    if row[key] ~= rows[1][key] then
      return true
    end
  end
  return false
end

--- Adds the signature to each name that has more than one.
local function add_signatures(names, rows)
  local first_signature, is_overloaded = {}, {}
  for index, name in ipairs(names) do
    local signature = rows[index].signature or ""
    first_signature[name] = first_signature[name] or signature
    is_overloaded[name] = is_overloaded[name] or first_signature[name] ~= signature
  end
  for index, name in ipairs(names) do
    if is_overloaded[name] and rows[index].signature then
      names[index] = name .. " " .. escape.terminal(rows[index].signature)
    end
  end
end

local function caption_of(wholes, facts)
  if not wholes[1] then
    return nil
  end
  local parts, seen = {}, {}
  for _, whole in ipairs(wholes) do
    local metric = whole.name:match("^(.+)_self$") or whole.name:match("^(.+)_total$")
    local is_main = facts and facts.metric and facts.total == whole.value and not metric
    metric = is_main and (facts.quantity or facts.metric) or metric or whole.name
    local part = format.amount(whole.value, { metric = metric, unit = whole.unit })
    if not seen[part] then
      seen[part] = true
      table.insert(parts, part)
    end
  end
  return escape.terminal("100% = " .. table.concat(parts, ", "))
end

local function why_empty(facts)
  if not (facts and facts.metric and facts.total == 0) then
    return "(no rows)"
  end
  return ("(no rows; the total of %s is 0)"):format(escape.terminal(facts.quantity or facts.metric))
end

local function footer_of(block, more)
  local left_out = #block.rows - block.count
  if left_out > 0 then
    local noun = left_out > 1 and "rows" or "row"
    return ("… %s more %s (%s)"):format(format.count(left_out), noun, more)
  elseif block.count == 0 then
    return why_empty(block.rows.facts)
  end
end

local function rows_of(block)
  local rows, stack_columns, frames = {}, {}, 0
  for _, column in ipairs(block.rows.columns) do
    if column.unit == "stack" then
      table.insert(stack_columns, column.name)
    end
  end
  for index = 1, block.count do
    rows[index] = block.rows[index]
    for _, name in ipairs(stack_columns) do
      frames = frames + (type(rows[index][name]) == "table" and #rows[index][name] or 0)
    end
    if frames > MOST_FRAMES then
      local template = "the table's stacks are past the limit of %s frames for this format; "
        .. "use --limit N or --depth N, or --format csv"
      require("profsh.messages").fail(1, template:format(format.count(MOST_FRAMES)))
    end
  end
  return rows
end

---@param block profsh.TableBlock
---@param more string
---@return profsh.Grid
function grid.of_table(block, more)
  local rows, facts = rows_of(block), block.rows.facts
  local numbers, texts, wholes = {}, {}, {}
  for _, spec in ipairs(block.rows.columns) do
    local whole = spec.share == true and facts and facts.total or tonumber(spec.share)
    local is_wanted = not spec.detail or spec.name == "module" and varies(rows, spec.name)
    local column = is_wanted and column_of(rows, spec.name, spec.unit, whole)
    if column then
      table.insert(column.is_text and texts or numbers, column)
      if column.shares then
        table.insert(wholes, { name = spec.name, unit = spec.unit, value = whole })
      end
    elseif spec.detail and spec.name == "signature" and texts[1] then
      add_signatures(texts[#texts].cells, rows)
    end
  end
  return {
    columns = table.move(texts, 1, #texts, #numbers + 1, numbers),
    count = block.count,
    caption = caption_of(wholes, facts),
    footer = footer_of(block, more),
  }
end

local function unfold(column, count, most_frames)
  column.callers = {}
  for index = 1, count do
    local stack, callers = column.values[index], {}
    column.callers[index] = callers
    if type(stack) == "table" and #stack > 0 then
      column.cells[index] = escape.terminal(tostring(stack[#stack]))
      local outermost = #stack > most_frames + 1 and #stack - most_frames + 1 or 1
      for depth = #stack - 1, outermost, -1 do
        table.insert(callers, escape.terminal(tostring(stack[depth])))
      end
      if outermost > 1 then
        table.insert(callers, ("… %s more frames"):format(format.count(outermost - 1)))
      end
    end
  end
end

--- Prepares the grid for showing a stack on several lines. Its column moves to the end, each cell
--- keeps only the innermost frame, and the column's `callers` get the others.
---@param cells profsh.Grid
---@param most_frames integer
function grid.unfold_stacks(cells, most_frames)
  for position, column in ipairs(cells.columns) do
    if column.unit == "stack" then
      unfold(column, cells.count, most_frames)
      table.insert(cells.columns, table.remove(cells.columns, position))
      return
    end
  end
end

---@param block profsh.TreeBlock
---@param more string
---@return profsh.Grid
function grid.of_tree(block, more)
  local lines, pruned = outline.lines(block.root, block.limit, true)
  local facts = block.root.facts
  outline.draw_branches(lines)
  local whole = not require("profsh.trace.state").is_tree_of_difference(block.root) and facts.total
  local total = assert(column_of(lines, "total", facts.unit, whole))
  local own = assert(column_of(lines, "self", facts.unit))
  local names = column_of(lines, "name", "text") or { name = "name", cells = { "" } }
  names.branches = {}
  for index, line in ipairs(lines) do
    names.branches[index] = line.branch
    total.cells[index] = line.total and total.cells[index] or ""
    own.cells[index] = line.self and line.self ~= 0 and own.cells[index] or ""
  end
  return {
    columns = { total, own, names },
    count = #lines,
    caption = total.shares and escape.terminal("100% = " .. format.amount(facts.total, facts)),
    footer = pruned and ("… lighter calls are left out (%s)"):format(more) or nil,
  }
end

local function inputs_of(info)
  local paths = {}
  for index = 1, math.min(#info.inputs, 3) do
    paths[index] = info.inputs[index].path
  end
  local rest = #info.inputs - #paths
  return table.concat(paths, ", ") .. (rest > 0 and (" and %d more"):format(rest) or "")
end

local STACKS = {
  cut = "cut short by the profiler, so totals are lower bounds",
  arcs = "not recorded; only callers and callees are known",
}

local NAMES_LISTED = 12

local function first_few(names)
  local listed = table.concat(names, ", ", 1, math.min(#names, NAMES_LISTED))
  if #names > NAMES_LISTED then
    return ("%s and %d more"):format(listed, #names - NAMES_LISTED)
  end
  return listed
end

--- What a trace is, as pairs of a label and a text.
---@param trace profsh.Trace
---@return string[][]
function grid.summary(trace)
  local info, lines = trace:info(), {}
  local function add(label, text)
    if text and text ~= "" then
      table.insert(lines, { label, escape.terminal(text) })
    end
  end
  local kinds = {}
  for index, kind in ipairs(info.kinds) do
    kinds[index] = kind.name
  end
  add("input", inputs_of(info))
  add("format", info.format)
  add("view", table.concat(info.view, ", "))
  add("total", info.metric and format.amount(trace:total(), info))
  local start = #info.inputs == 1 and info.inputs[1].start_date
  add("started", start and format.value(start, "date"))
  add("duration", info.duration and info.duration > 0 and format.duration(info.duration))
  add("events", format.count(info.events) .. (#kinds > 1 and " of kind " .. info.kind or ""))
  add("kinds", #kinds > 1 and first_few(kinds))
  add("metrics", table.concat(info.metrics, ", "))
  add("fields", table.concat(info.fields, ", "))
  add("stacks", STACKS[info.stacks])
  add("warnings", #info.warnings > 0 and #info.warnings .. ", about data that was lost")
  return lines
end

return grid
