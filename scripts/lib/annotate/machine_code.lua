-- Finds and disassembles the code of frames, through objdump.
local machine_code = {}

local function objdump(path, ...)
  local words = { os.getenv("OBJDUMP") or "objdump", "--demangle", ... }
  table.insert(words, "--")
  table.insert(words, path)
  local output, status, complaint = profsh.run(words)
  if status ~= 0 and output == "" then
    profsh.note(("%s failed: %s"):format(words[1], complaint:match("[^\n]*")))
  end
  return output
end

--- Finds the module's binary. There must be only one, since the addresses of several builds cannot
--- be told apart.
---@param name string?
---@param modules profsh.Table
---@return table?
function machine_code.binary_of(name, modules)
  local found
  for _, module in ipairs(modules) do
    if module.name == name and module.file then
      if found and (found.build_id or found.file) ~= (module.build_id or module.file) then
        return nil
      end
      found = module
    end
  end
  return found
end

--- The symbols that hold any of the frames, in order of address.
---@param module table
---@param frames profsh.Frame[]
---@return {start: integer, size: integer, name: string}[]
function machine_code.symbols_around(module, frames)
  local symbols, seen = {}, {}
  local listing =
    objdump(module.debug_file or module.file, module.state == "stripped" and "-T" or "-t")
  for start, size, name in listing:gmatch("\n(%x+) [^\n\t]*\t(%x+) +([^\n]*)") do
    local symbol = { start = tonumber(start, 16), size = tonumber(size, 16), name = name }
    for _, frame in ipairs(seen[start] and {} or frames) do
      if math.ult(frame.address - symbol.start, symbol.size) then
        symbols[#symbols + 1], seen[start] = symbol, true
        break
      end
    end
  end
  table.sort(symbols, function(a, b)
    return math.ult(a.start, b.start)
  end)
  return symbols
end

---@param module table
---@param symbol table
---@return table[] rows with `address` and `instruction`
function machine_code.instructions_of(module, symbol)
  local start = ("--start-address=0x%x"):format(symbol.start)
  local stop = ("--stop-address=0x%x"):format(symbol.start + symbol.size)
  local listing, rows = objdump(module.file, "-d", "--no-show-raw-insn", start, stop), {}
  for address, text in listing:gmatch("\n *(%x+):\t([^\n]*)") do
    rows[#rows + 1] =
      { address = tonumber(address, 16), instruction = text:gsub("%s+", " "):gsub(" $", "") }
  end
  return rows
end

--- A caller's address lies within its call instruction, not at its start.
---@param rows table[]
---@param symbol table
---@return table<integer, table>
function machine_code.row_by_address(rows, symbol)
  local by_address = {}
  for index, row in ipairs(rows) do
    local following = rows[index + 1] and rows[index + 1].address or symbol.start + symbol.size
    for address = row.address, following - 1 do
      by_address[address] = row
    end
  end
  return by_address
end

return machine_code
