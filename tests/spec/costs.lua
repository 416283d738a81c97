-- What the specs of the native formats ask of a trace.
local profsh = require("profsh")
local support = require("support")

local costs = {}

--- Opens a trace, and also gives its warnings and notes as one text.
function costs.open(path, options)
  local trace
  local said = support.messages(function()
    trace = profsh.open(path, options)
  end)
  return trace, table.concat(said, "\n")
end

--- {self, total} by name, summed over modules; only of the names in `wanted`, if that is given.
function costs.by_name(trace, wanted)
  local found = {}
  for _, row in ipairs(trace:functions()) do
    if not wanted or wanted[row.name] then
      local known = found[row.name] or { 0, 0 }
      found[row.name] = { known[1] + row.self, known[2] + row.total }
    end
  end
  return found
end

--- The self costs that are not 0, by name, or by what `spell` makes of each function's row.
function costs.self_by_name(trace, spell)
  local found = {}
  for _, row in ipairs(trace:functions()) do
    if row.self ~= 0 then
      local name = spell and spell(row) or row.name
      found[name] = (found[name] or 0) + row.self
    end
  end
  return found
end

function costs.expect(trace, total, expected, label)
  support.equal({ trace:total(), costs.by_name(trace, expected) }, { total, expected }, label)
end

--- A stack as "outer;inner", each frame spelled by `spell` or else by its name.
function costs.spell(stack, spell)
  local names = {}
  for index = 1, #stack do
    names[index] = (spell or tostring)(stack[index])
  end
  return table.concat(names, ";")
end

--- The total of each stack. A second result of `costs.open` in place of `spell` is ignored.
function costs.stacks(trace, spell)
  local totals, metric = {}, trace:info().metric
  for event in trace:events() do
    local stack = costs.spell(event.stack, type(spell) == "function" and spell or nil)
    totals[stack] = (totals[stack] or 0) + event[metric]
  end
  return totals
end

--- For each event in file order, a list of these fields; an absent one is false.
function costs.events(trace, ...)
  local rows = {}
  for event in trace:events({ order = "file" }) do
    local row = {}
    for index, field in ipairs({ ... }) do
      row[index] = field == "stack" and costs.spell(event.stack) or event[field] or false
    end
    table.insert(rows, row)
  end
  return rows
end

--- The bytes of a gzipped file in tests/data.
function costs.unpacked(name)
  return support.run({ "gzip", "-dc", support.data(name) }).stdout
end

return costs
