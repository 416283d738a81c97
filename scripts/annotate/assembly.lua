-- Shows machine code with the cost of each instruction. For an inlined function, that is the code
-- of each function that holds a copy of it.
local places = require("annotate.places")

local function objdump(path, ...)
  local words = { os.getenv("OBJDUMP") or "objdump", "--demangle", ... }
  local output, status, complaint = profsh.run(table.move({ "--", path }, 1, 2, #words + 1, words))
  if status ~= 0 and output == "" then
    profsh.note(("%s failed: %s"):format(words[1], complaint:match("[^\n]*")))
  end
  return output
end

--- The module's one binary; of several builds, the addresses cannot be told apart.
local function binary_of(name, modules)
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
local function symbols_around(module, frames)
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

local function instructions_of(module, symbol)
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
local function row_by_address(rows, symbol)
  local by_address = {}
  for index, row in ipairs(rows) do
    local following = rows[index + 1] and rows[index + 1].address or symbol.start + symbol.size
    for address = row.address, following - 1 do
      by_address[address] = row
    end
  end
  return by_address
end

local function show_symbol(folded, module, symbol, opts)
  local rows = instructions_of(module, symbol)
  local row_at, holder = row_by_address(rows, symbol), symbol.name
  local costs, layout = places.costs(folded, function(frame)
    local row = row_at[frame.address]
    return row and frame.module == module.name and tostring(row.address) or nil
  end)
  for _, cost in ipairs(costs) do
    local row = row_at[cost.frame.address]
    row.self, row.total, holder = cost.self, cost.total, cost.frame.name
    row.place = (places.spell(cost.frame) or ""):match("[^/]+$")
  end
  local columns = { { "address", "address" }, { "instruction", "text" }, { "place", "text" } }
  local title = ("%s in %s"):format(holder, module.file)
  show(places.table(places.excerpt(rows, opts.context), layout, table.unpack(columns)), title)
end

---@param view profsh.Trace
---@param functions profsh.Frame[] one frame of each
---@param opts table
return function(view, functions, opts)
  local modules, shown = view:info().modules, {}
  for _, chosen in ipairs(functions) do
    local module, frames = binary_of(chosen.module, modules), {}
    for _, frame in ipairs(view:frames(chosen)) do
      frames[#frames + 1] = frame.address and frame
    end
    local symbols = module and symbols_around(module, frames) or {}
    if #symbols == 0 then
      profsh.note(
        ("there is no one binary with a symbol for %s; see `profsh symbols`"):format(chosen.name)
      )
    end
    for index, symbol in ipairs(symbols) do
      local key = ("%s %x"):format(chosen.module, symbol.start)
      if index > opts.functions then
        profsh.note(
          ("%s has %d copies; --functions %d shows all"):format(chosen.name, #symbols, #symbols)
        )
      elseif not shown[key] then
        shown[key] = true
        show_symbol(view:inlines(false), module, symbol, opts)
      end
    end
  end
end
