-- Results for a terminal or a pipe. Names are shortened only to fit a terminal.
local escape = require("profsh.escape")
local format = require("profsh.format")
local grid = require("profsh.render.grid")

local GAP, BAR_WIDTH = "  ", 8
--- In a pipe, a longer name overflows its column instead of widening every row.
local PADDING_LIMIT = 72
local NARROWEST_TEXT, NARROWEST_WITH_BAR = 12, 40
local STYLES = { title = "1", faint = "2", bar = "36", hot = "1;31", warm = "33" }
local SPACES = setmetatable({}, {
  __index = function(known, count)
    known[count] = (" "):rep(count)
    return known[count]
  end,
})

--- Gives the column the `widths` of its lines, the heading's at 0, and the largest as `width`.
local function measure(column, count)
  local widths, cells, branches = { [0] = format.width(column.name) }, column.cells, column.branches
  local widest = widths[0]
  for index = 1, count do
    local width = cells[index] == cells[index - 1] and not branches and widths[index - 1]
      or format.width(cells[index]) + (branches and format.width(branches[index]) or 0)
    widths[index], widest = width, width > widest and width or widest
  end
  column.widths, column.width = widths, widest
end

--- Lines up the digits of amounts whose units differ in length.
local function pad_units(column, count)
  local cells, units, spaces, width = {}, {}, {}, 0
  for index = 1, count do
    units[index] = column.cells[index]:match("^%S* (.*)")
    if units[index] and not spaces[units[index]] then
      spaces[units[index]], width = "", math.max(width, format.width(units[index]))
    end
  end
  for unit in pairs(spaces) do
    spaces[unit] = (" "):rep(width - format.width(unit))
  end
  for index = 1, count do
    cells[index] = column.cells[index] .. (spaces[units[index]] or "")
  end
  return { name = column.name, cells = cells }
end

local function percent_column(shares, count)
  local cells, styles = {}, {}
  for index = 1, count do
    local share = shares[index]
    local size = math.abs(share or 0)
    cells[index] = share == shares[index - 1] and cells[index - 1]
      or share and format.percent(share)
      or ""
    styles[index] = size >= 0.2 and "hot" or size >= 0.05 and "warm" or nil
  end
  return { name = "%", cells = cells, styles = styles }
end

local function bar_column(shares, count)
  local cells = {}
  for index = 1, count do
    cells[index] = shares[index] == shares[index - 1] and cells[index - 1]
      or format.bar(shares[index] or 0, BAR_WIDTH)
  end
  return { name = "", cells = cells, style = "bar", is_bar = true }
end

--- The columns as drawn: each share gets a percentage, and the first a bar.
local function expand(cells)
  local columns, has_bar = {}, false
  for _, column in ipairs(cells.columns) do
    local is_scaled = column.unit == "ns" or column.unit == "bytes"
    table.insert(columns, is_scaled and pad_units(column, cells.count) or column)
    if column.shares then
      table.insert(columns, percent_column(column.shares, cells.count))
      columns[#columns + 1] = not has_bar and bar_column(column.shares, cells.count) or nil
      has_bar = true
    end
  end
  for _, column in ipairs(columns) do
    measure(column, cells.count)
  end
  return columns
end

--- Narrows the text columns, later ones most, until the table fits. The bar goes if they are tight.
local function fit(columns, screen_width)
  local excess, text_width, bar = -screen_width - #GAP, 0, nil
  for index, column in ipairs(columns) do
    column.width = column.is_text and math.min(column.width, screen_width) or column.width
    excess = excess + column.width + #GAP
    text_width = text_width + (column.is_text and column.width or 0)
    bar = column.is_bar and index or bar
  end
  if bar and excess > 0 and text_width - excess < NARROWEST_WITH_BAR then
    excess = excess - table.remove(columns, bar).width - #GAP
  end
  for _ = 1, excess do
    local chosen, highest, weight = nil, 0, 1
    for _, column in ipairs(columns) do
      if column.is_text then
        if column.width > NARROWEST_TEXT and column.width * weight >= highest then
          chosen, highest = column, column.width * weight
        end
        weight = 2
      end
    end
    if chosen then
      chosen.width = chosen.width - 1
    end
  end
end

local function shortened(branch, name, width)
  local cut = format.width(branch) - math.max(width - 2 * NARROWEST_TEXT, width // 3)
  if cut > 0 then
    branch = "…" .. branch:sub(utf8.offset(branch, cut + 2) or #branch + 1)
  end
  return branch, format.shorten(name, width - format.width(branch))
end

---@param output profsh.Output
---@return profsh.Renderer
return function(output)
  local renderer, previous = {}, nil

  local function styled(text, style)
    local is_wanted = output.colour and style and text ~= ""
    return is_wanted and ("\27[%sm%s\27[0m"):format(STYLES[style], text) or text
  end

  --- Only plain lines follow one another without a blank line.
  local function begin(kind, title, caption)
    if previous and (title or kind ~= "line" or previous ~= "line") then
      output:write("\n")
    end
    previous = kind
    local heading = title and styled(escape.terminal(title), "title")
    if caption then
      heading = heading and heading .. styled("  (" .. caption .. ")", "faint")
        or styled(caption, "faint")
    end
    output:write(heading and heading .. "\n" or "")
  end

  local function write_row(columns, index)
    local parts = {}
    for position = 1, #columns do
      local column = columns[position]
      local branch = column.branches and column.branches[index] or ""
      local cell, width = column.cells[index] or column.name, column.widths[index]
      if column.is_text and output.columns then
        branch, cell = shortened(branch, cell, column.width)
        width = format.width(branch) + format.width(cell)
      end
      if output.colour then
        local style = column.style or column.styles and column.styles[index]
        branch, cell = styled(branch, "faint"), styled(cell, index == 0 and "faint" or style)
      end
      local spaces = SPACES[column.width - width]
      parts[position] = (column.is_text or column.is_bar) and branch .. cell .. spaces
        or spaces .. cell
    end
    output:write(table.concat(parts, GAP):match("^.*%S") or "", "\n")
  end

  local function write_grid(title, cells)
    begin("grid", title, cells.caption)
    local columns = expand(cells)
    if output.columns then
      fit(columns, output.columns)
    else
      for _, column in ipairs(columns) do
        column.width = math.min(column.width, PADDING_LIMIT)
      end
    end
    for index = cells.count > 0 and 0 or 1, cells.count do
      write_row(columns, index)
    end
    output:write(cells.footer and styled(cells.footer, "faint") .. "\n" or "")
  end

  function renderer.table(block)
    write_grid(block.title, grid.of_table(block, output.more))
  end

  function renderer.tree(block)
    write_grid(block.title, grid.of_tree(block, output.more))
  end

  function renderer.picture(spec, title)
    if spec.painter.terminal then
      local lines, caption = spec.painter.terminal(spec, output)
      begin("grid", title, escape.terminal(caption))
      output:write(lines)
    end
    return spec.painter.terminal ~= nil
  end

  function renderer.trace(trace, title)
    begin("grid", title)
    for _, line in ipairs(grid.summary(trace)) do
      output:write(styled(format.pad(line[1], 10), "faint"), line[2], "\n")
    end
  end

  function renderer.text(text, title)
    begin("line", title)
    output:write(escape.lines(text), text:sub(-1) == "\n" and "" or "\n")
  end

  function renderer.value(value, title)
    renderer.text(require("profsh.render.inspect")(value), title)
  end

  return renderer
end
