--- Each field of the events, with its commonest values and their cost.
-- It shows what there is to group or filter by. A field that measures something, such as a time or
-- a size, gets its range instead.
local info = trace:info()

local IS_MEASURE = { ns = true, bytes = true, date = true }

local function show_ranges(names)
  local rows = {}
  for _, name in ipairs(names) do
    local field = ("field(%q)"):format(name)
    local range = trace:group({
      least = ("min(%s)"):format(field),
      median = not info.aggregated and ("quantile(%s, 0.5)"):format(field) or nil,
      most = ("max(%s)"):format(field),
    })[1] or {}
    local row = { field = name }
    for _, column in ipairs({ "least", "median", "most" }) do
      row[column] = range[column]
      if opts.for_people then -- the rows have different units
        row[column] = profsh.format.value(range[column], info.units[name])
      end
    end
    table.insert(rows, row)
  end
  show(profsh.table({ columns = { "field", "least", "median", "most" }, rows = rows }), "Ranges")
end

local names, measures = { table.unpack(info.fields) }, {}
if #info.inputs > 1 then
  table.insert(names, "input")
end
if #names == 0 then
  profsh.note("these events have stacks and metrics, but no fields")
end
for _, name in ipairs(names) do
  if IS_MEASURE[info.units[name]] then
    table.insert(measures, name)
  else
    local rows = trace:group({ value = ("field(%q)"):format(name) })
    show(rows:select("total", "events", "value"), name, { limit = 8 })
  end
end
if #measures > 0 then
  show_ranges(measures)
end
