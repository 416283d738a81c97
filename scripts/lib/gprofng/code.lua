-- Annotated source and disassembly.
local listing = require("profsh.scripts.gprofng.listing")
local machine_code = require("profsh.scripts.annotate.machine_code")
local sheet = require("profsh.scripts.gprofng.sheet")
local source_files = require("profsh.scripts.annotate.source_files")

local code = {}

local HOT_SHARE = 0.75

local function frames_of(state, name)
  local frames = state.whole:frames(name)
  frames = #frames > 0 and frames or state.whole:frames("file=" .. name)
  table.sort(frames, function(a, b)
    return ("%s %x"):format(a.name, a.address or 0) < ("%s %x"):format(b.name, b.address or 0)
  end)
  if #frames == 0 then
    error(("no function or file '%s' has a cost"):format(name), 0)
  end
  return frames
end

--- Writes `lines`, each of which has a `key` and a `text`, with the costs of the frames for which
--- `key_of` returns that key. "##" marks the lines near the highest cost in any column.
local function write_annotated(state, lines, key_of)
  local costs, rows, highest = sheet.new(state), {}, {}
  local by_key = costs:collect(function(view, add, flavour)
    local function namer(frame)
      return key_of(frame) or "elsewhere"
    end
    listing.add_functions(listing.named(view, namer), add, flavour)
  end)
  for index, line in ipairs(lines) do
    rows[index] = by_key[line.key] or {}
    for series, value in ipairs(rows[index]) do
      highest[series] = math.max(highest[series] or 0, value)
    end
  end
  for index, row in ipairs(rows) do
    row.name, row.lead = lines[index].text, "   "
    for series, value in ipairs(row) do
      row.lead = value > 0 and value >= highest[series] * HOT_SHARE and "## " or row.lead
    end
  end
  costs:write(rows)
end

--- The whole source file of a function, or a file by its name.
---@param state gprofng.State
---@param name string
function code.source(state, name)
  local file = frames_of(state, name)[1].file
  if not file then
    error(("%s has no source lines; build it with -g"):format(name), 0)
  end
  local found = source_files.find(file, { ".", state.paths[1] .. "/.." })
  if not found then
    error(("the source file %s cannot be read"):format(file), 0)
  end
  local lines = {}
  for index, row in ipairs(source_files.rows(found)) do
    local text = ("%5d. %s"):format(row.line, (row.source:gsub("\t", "        ")))
    lines[index] = { key = tostring(row.line), text = text }
  end
  state:write("Source file: ", profsh.escape.terminal(found), "\n\n")
  write_annotated(state, lines, function(frame)
    return frame.file == file and frame.line and tostring(frame.line)
  end)
end

---@param state gprofng.State
---@param name string
function code.disasm(state, name)
  local frames = {}
  for _, frame in ipairs(frames_of(state, name)) do
    frames[#frames + 1] = frame.address and frame
  end
  local module = frames[1] and machine_code.binary_of(frames[1].module, state.whole:info().modules)
  if not module then
    error(("there is no one binary for %s; see `profsh symbols`"):format(name), 0)
  end
  state:write("Load Object: ", profsh.escape.terminal(module.file), "\n\n")
  for _, symbol in ipairs(machine_code.symbols_around(module, frames)) do
    local rows = machine_code.instructions_of(module, symbol)
    local row_at, lines = machine_code.row_by_address(rows, symbol), {}
    for _, frame in ipairs(frames) do
      (row_at[frame.address] or {}).line = frame.line
    end
    lines[1] = { key = "", text = ("<Function: %s>"):format(symbol.name) }
    for _, row in ipairs(rows) do
      local text = ("[%s] %8x:  %s"):format(row.line or "?", row.address, row.instruction)
      table.insert(lines, { key = tostring(row.address), text = text })
    end
    write_annotated(state, lines, function(frame)
      return frame.module == module.name
        and row_at[frame.address]
        and tostring(row_at[frame.address].address)
    end)
  end
end

return code
