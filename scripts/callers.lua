--- Who calls a function, what it calls, and what it costs itself.
-- If a /regex/ matches several functions, each is shown by itself, the costliest first.
-- @arg FUNCTION   A name or a /regex/
local wanted = opts["function"]

--- For people, more than this many matches are listed but not shown one by one.
local MOST_SHOWN = 10

--- `source` is the trace, or what stands in for its `callers` and `callees`.
local function show_neighbours(source, matcher, name)
  show(source:callers(matcher), "Callers of " .. name, { limit = 20 })
  show(source:callees(matcher), "Called by " .. name, { limit = 20 })
end

local is_match = {}
for _, frame in ipairs(trace:frames(wanted)) do
  is_match[profsh.function_key(frame.name, frame.signature, frame.module)] = true
end
local matches = trace:functions():filter(function(row)
  return is_match[profsh.function_key(row.name, row.signature, row.module)]
end)
matches = matches:sort("-total", "-self", "name")

local function show_own_costs()
  if #matches > 0 then
    show(matches, "Cost of " .. wanted, { limit = 20 })
  end
end

--- Functions of one name are told apart by their signature or module.
local function title_of(row, name_counts)
  local detail = name_counts[row.name] > 1 and (row.signature or row.module)
  return detail and ("%s %s"):format(row.name, detail) or row.name
end

if opts.for_people then
  show_own_costs()
end
if #matches > 1 and wanted:find("/$") then
  local name_counts = {}
  for _, name in ipairs(matches:values("name")) do
    name_counts[name] = (name_counts[name] or 0) + 1
  end
  local is_cut = opts.for_people and opts.limit ~= 0
  local shown = is_cut and matches:head(MOST_SHOWN) or matches
  local source = #shown > MOST_SHOWN and require("profsh.scripts.common.neighbours")(trace) or trace
  for _, row in ipairs(shown) do
    show_neighbours(source, row, title_of(row, name_counts))
  end
else
  show_neighbours(trace, wanted, wanted)
end
if not opts.for_people then -- programs find the callers first, and the callees second
  show_own_costs()
end
