-- Results as JSON: one object per result and line, with exact integers in base units.
local format = require("profsh.format")
local outline = require("profsh.present.outline")
local profsh = require("profsh")

local function escape_c1(character)
  return ("\\u%04x"):format(utf8.codepoint(character))
end

--- JSON allows C1 control characters as they are, but some terminals obey them.
local function encode(value)
  local text = profsh.json.encode(value)
  return text:find("\194", 1, true) and text:gsub("\194[\128-\159]", escape_c1) or text
end
local NESTING_LIMIT = 100

--- A copy that JSON can hold: a table becomes its rows, and a frame its name.
---@return any
local function plain(value, depth)
  local kind = profsh.kind_of(value)
  if depth > NESTING_LIMIT then
    error("show: the value holds itself, or is nested too deeply for JSON", 0)
  elseif value == profsh.json.null or type(value) == "boolean" then
    return value
  elseif type(value) == "number" then
    return value - value == 0 and value or profsh.json.null
  elseif type(value) == "string" then
    return utf8.len(value) and value or profsh.escape.lines(value)
  elseif kind ~= "table" and (kind or type(value) ~= "table") then
    return tostring(value)
  end
  local metatable, copy = debug.getmetatable(value), {}
  if metatable and metatable.__shown then
    value = metatable.__shown(value)
  end
  for key, item in (kind and ipairs or pairs)(value) do
    copy[key] = plain(item, depth + 1)
  end
  return copy
end

local function encode_cell(value, unit)
  if value == nil then
    return "null"
  elseif unit == "address" then
    return '"' .. format.value(value, unit) .. '"'
  elseif math.type(value) == "integer" or type(value) == "boolean" then
    return tostring(value)
  elseif type(value) == "string" and value:find("^[a-~#-[ !%]^_]*$") then
    return '"' .. value .. '"'
  end
  return encode(plain(value, 0))
end

---@param output profsh.Output
---@return profsh.Renderer
return function(output)
  local renderer = {}

  --- Writes the start of an object from its names and values, in turn, leaving nil ones out.
  local function open_object(...)
    local members, parts = table.pack(...), {}
    for index = 1, members.n, 2 do
      if members[index + 1] ~= nil then
        parts[#parts + 1] = ('"%s":%s'):format(members[index], encode_cell(members[index + 1]))
      end
    end
    output:write("{", table.concat(parts, ","))
  end

  local function write_rows(columns, rows, count)
    local keys, cells = {}, {}
    for position, column in ipairs(columns) do
      keys[position] = encode_cell(column.name) .. ":"
    end
    output:write(',"rows":[')
    for index = 1, count do
      local row = rows[index]
      for position, column in ipairs(columns) do
        cells[position] = keys[position] .. encode_cell(row[column.name], column.unit)
      end
      output:write(index > 1 and ",{" or "{", table.concat(cells, ","), "}")
    end
    output:write("]}\n")
  end

  local function open_result(title, facts, ...)
    facts = facts or {}
    open_object(
      "title",
      title,
      "metric",
      facts.metric,
      "unit",
      facts.unit,
      "total",
      facts.total,
      ...
    )
  end

  function renderer.table(block)
    local columns, described = block.rows.columns, {}
    for index, column in ipairs(columns) do
      described[index] = { name = column.name, unit = column.unit }
    end
    open_result(block.title, block.rows.facts, "columns", described, "row_count", #block.rows)
    write_rows(columns, block.rows, block.count)
  end

  function renderer.tree(block)
    local lines, pruned = outline.lines(block.root, block.limit)
    open_result(block.title, block.root.facts, "pruned", pruned)
    write_rows(outline.COLUMNS, lines, #lines)
  end

  function renderer.trace(trace, title)
    local info = plain(trace:info(), 0)
    info.title, info.total = title, info.metric and trace:total()
    output:write(encode(info), "\n")
  end

  function renderer.text(text, title)
    open_object("title", title, "text", text)
    output:write("}\n")
  end

  function renderer.value(value, title)
    open_object("title", title, "value", value == nil and profsh.json.null or value)
    output:write("}\n")
  end

  return renderer
end
