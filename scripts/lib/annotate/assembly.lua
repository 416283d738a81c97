-- Shows machine code with the cost of each instruction. For an inlined function, that is the code
-- of each function that holds a copy of it.
local machine_code = require("profsh.scripts.annotate.machine_code")
local places = require("profsh.scripts.annotate.places")

local function show_symbol(folded, module, symbol, opts)
  local rows = machine_code.instructions_of(module, symbol)
  local row_at, holder = machine_code.row_by_address(rows, symbol), symbol.name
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
    local module, frames = machine_code.binary_of(chosen.module, modules), {}
    for _, frame in ipairs(view:frames(chosen)) do
      frames[#frames + 1] = frame.address and frame
    end
    local symbols = module and machine_code.symbols_around(module, frames) or {}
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
