-- Results as GitHub-flavoured Markdown, for a pull request or a wiki.
local escape = require("profsh.escape")
local format = require("profsh.format")
local grid = require("profsh.present.grid")

local NO_BREAK_SPACE = "\u{a0}"

local function cell_of(column, index)
  local branch = column.branches and column.branches[index]:gsub(" ", NO_BREAK_SPACE) or ""
  local cell = branch .. escape.markdown(column.cells[index])
  if not column.shares then
    return cell
  end
  return cell .. " | " .. (column.shares[index] and format.percent(column.shares[index]) or "")
end

---@param output profsh.Output
---@return profsh.Renderer
return function(output)
  local renderer, separator = {}, ""

  local function paragraph(text)
    output:write(separator, text, "\n")
    separator = "\n"
  end

  local function heading(title)
    if title then
      paragraph("### " .. escape.markdown(title))
    end
  end

  local function row(columns, cell)
    local cells = {}
    for position, column in ipairs(columns) do
      cells[position] = cell(column)
    end
    return "| " .. table.concat(cells, " | ") .. " |"
  end

  local function write_grid(title, cells)
    heading(title)
    if cells.caption then
      paragraph(escape.markdown(cells.caption))
    end
    local lines = {
      row(cells.columns, function(column)
        return escape.markdown(column.name) .. (column.shares and " | %" or "")
      end),
      row(cells.columns, function(column)
        return column.is_text and ":--" or column.shares and "--: | --:" or "--:"
      end),
    }
    for index = 1, cells.count do
      lines[#lines + 1] = row(cells.columns, function(column)
        return cell_of(column, index)
      end)
    end
    if cells.count > 0 then
      paragraph(table.concat(lines, "\n"))
    end
    if cells.footer then
      paragraph(cells.footer)
    end
  end

  function renderer.table(block)
    write_grid(block.title, grid.of_table(block, output.more))
  end

  function renderer.tree(block)
    write_grid(block.title, grid.of_tree(block, output.more))
  end

  function renderer.trace(trace, title)
    heading(title)
    local lines = {}
    for index, line in ipairs(grid.summary(trace)) do
      lines[index] = ("- **%s**: %s"):format(line[1], escape.markdown(line[2]))
    end
    paragraph(table.concat(lines, "\n"))
  end

  --- One line is a paragraph; several keep their layout in a fence that they cannot close.
  function renderer.text(text, title)
    heading(title)
    text = text:gsub("\n$", "")
    if not text:find("\n") then
      paragraph((escape.markdown(text):gsub("^(%s*%d*)([-+=.)]%f[%s%z])", "%1\\%2")))
      return
    end
    local fence = "```"
    for run in text:gmatch("```+") do
      fence = #run >= #fence and run .. "`" or fence
    end
    paragraph(fence .. "\n" .. escape.lines(text) .. "\n" .. fence)
  end

  function renderer.markdown(text, title)
    heading(title)
    paragraph((escape.lines(text):gsub("\n+$", "")))
  end

  function renderer.value(value, title)
    renderer.text(require("profsh.present.inspect")(value), title)
  end

  return renderer
end
