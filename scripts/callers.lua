--- Who calls a function, what it calls, and what it costs itself.
-- If a /regex/ matches several functions, each is shown by itself, the costliest first.
-- @arg FUNCTION   A name or a /regex/
local wanted = opts["function"]

--- For people, more than this many matches are listed but not shown one by one.
local MOST_SHOWN = 10

local function show_neighbours(matcher, name)
  show(trace:callers(matcher), "Callers of " .. name, { limit = 20 })
  show(trace:callees(matcher), "Called by " .. name, { limit = 20 })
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
  for _, row in ipairs(is_cut and matches:head(MOST_SHOWN) or matches) do
    show_neighbours(row, title_of(row, name_counts))
  end
else
  show_neighbours(wanted, wanted)
end
if not opts.for_people then -- programs find the callers first, and the callees second
  show_own_costs()
end
