-- Shows source files with the cost of each line.
local places = require("profsh.scripts.annotate.places")
local source_files = require("profsh.scripts.annotate.source_files")

local function expand_tabs(line)
  local added = 0
  return (
    line:gsub("()\t", function(position)
      local width = 8 - (position + added - 1) % 8
      added = added + width - 1
      return (" "):rep(width)
    end)
  )
end

local function annotated_rows(path, costs, opts)
  local found = source_files.find(path, opts.source_dir)
  local rows, beyond = source_files.rows(found), {}
  for _, cost in ipairs(costs) do
    local row = rows[cost.frame.line] or { line = cost.frame.line }
    row.self, row.total = cost.self, cost.total
    if not row.source then -- the line is beyond the end of the file
      table.insert(beyond, row)
    end
  end
  if #rows == 0 then
    profsh.note(("%s cannot be read; pass --source-dir DIR"):format(path))
  elseif #beyond > 0 then
    profsh.note(("%s is shorter than the file that was compiled"):format(found))
  end
  table.sort(beyond, function(a, b)
    return a.line < b.line
  end)
  rows = places.excerpt(rows, opts.context)
  for _, row in ipairs(rows) do
    row.source = expand_tabs(row.source)
  end
  return table.move(beyond, 1, #beyond, #rows + 1, rows), found
end

--- Shows the function's annotated source. Returns false if it has no line information.
local function show_function(chosen, costs, layout, opts)
  local paths, by_path, key = {}, {}, places.function_key(chosen)
  for _, cost in ipairs(costs) do
    local path = cost.frame.line and source_files.path_of(cost.frame)
    if path and places.function_key(cost.frame) == key then
      if not by_path[path] then
        by_path[path] = {}
        table.insert(paths, path)
      end
      table.insert(by_path[path], cost)
    end
  end
  for _, path in ipairs(paths) do
    local rows, found = annotated_rows(path, by_path[path], opts)
    local title = ("%s%s in %s"):format(
      chosen.name,
      chosen.module and " of " .. chosen.module or "",
      found or path
    )
    show(places.table(rows, layout, { "line", "number" }, { "source", "text" }), title)
  end
  return #paths > 0
end

local function lack_of_lines(functions)
  local names, is_named = {}, {}
  for _, frame in ipairs(functions) do
    if not is_named[frame.name] then
      is_named[frame.name] = true
      table.insert(names, frame.name)
    end
  end
  local cause = "the trace records none"
  if functions[1].unknown then
    cause = "symbols are missing: see `profsh symbols`"
  elseif functions[1].module then
    cause = "native code needs -g, or try --asm"
  end
  local template = #names > 1 and "%s have no source lines; %s" or "%s has no source lines; %s"
  return template:format(table.concat(names, ", "), cause)
end

---@param view profsh.Trace
---@param functions profsh.Frame[] one frame of each
---@param opts table
return function(view, functions, opts)
  local is_chosen = {}
  for _, frame in ipairs(functions) do
    is_chosen[frame.name] = true
  end
  local costs, layout = places.costs(view, function(frame)
    return is_chosen[frame.name] and places.line_key(frame) or nil
  end)
  local without_lines = {}
  for _, frame in ipairs(functions) do
    if not show_function(frame, costs, layout, opts) then
      table.insert(without_lines, frame)
    end
  end
  if #without_lines == #functions then
    error(lack_of_lines(without_lines), 0)
  elseif #without_lines > 0 then
    profsh.note(lack_of_lines(without_lines))
  end
end
