-- Results for a terminal or a pipe. Names are shortened only to fit a terminal.
local escape = require("profsh.escape")
local fit = require("profsh.present.fit")
local format = require("profsh.format")
local grid = require("profsh.present.grid")

local STYLES = { title = "1", faint = "2", bar = "36", hot = "1;31", warm = "33" }
--- Of a stack in a table, this many frames are shown, unless the limit on rows is lifted.
local FRAMES_SHOWN = 12
local NARROWEST_FRAME = 20
local SPACES = setmetatable({}, {
  __index = function(known, count)
    known[count] = (" "):rep(count)
    return known[count]
  end,
})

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
        branch, cell = fit.cell(branch, cell, column.width)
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
    output:write(table.concat(parts, fit.GAP):match("^.*%S") or "", "\n")
  end

  --- Writes the callers in a row's stack, each on a line of its own beneath the innermost frame.
  local function write_callers(columns, index)
    local indent = 2
    for position = 1, #columns - 1 do
      indent = indent + columns[position].width + #fit.GAP
    end
    for _, caller in ipairs(columns[#columns].callers[index]) do
      if output.columns then
        caller = format.shorten(caller, math.max(output.columns - indent, NARROWEST_FRAME))
      end
      output:write(SPACES[indent], styled(caller, "faint"), "\n")
    end
  end

  local function write_grid(title, cells)
    begin("grid", title, cells.caption)
    local columns = fit.columns(cells, output.columns)
    for index = cells.count > 0 and 0 or 1, cells.count do
      write_row(columns, index)
      if index > 0 and columns[#columns] and columns[#columns].callers then
        write_callers(columns, index)
      end
    end
    output:write(cells.footer and styled(cells.footer, "faint") .. "\n" or "")
  end

  function renderer.table(block)
    local cells = grid.of_table(block, output.more)
    grid.unfold_stacks(cells, output.limit ~= 0 and FRAMES_SHOWN or math.maxinteger - 1)
    write_grid(block.title, cells)
  end

  function renderer.tree(block)
    write_grid(block.title, grid.of_tree(block, output.more))
  end

  function renderer.picture(spec, title)
    if spec.name ~= "flame" then
      return false
    end
    local lines, caption = require("profsh.render.pictures").flame_text(spec, output)
    begin("grid", title, escape.terminal(caption))
    output:write(lines)
    return true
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
    renderer.text(require("profsh.present.inspect")(value), title)
  end

  return renderer
end
