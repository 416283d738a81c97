--- The events themselves, in time order; for an entry/exit trace, an indented list of its calls.
-- Text shows the first 50. Other formats give all, so `--format csv` feeds a database.
-- @flag --dates   Add the wall-clock time of each event, where the trace records it
-- @flag --intervals   For an entry/exit trace, list the intervals between records instead
local info = trace:info()
local limit = opts.limit or opts.for_people and 50 or 0
local lists_calls = info.entries and not opts.intervals and not opts.dates

-- If only the first rows will be shown, cut the trace after them, to avoid building a huge table.
local start, seen, title = trace, 0, nil
if limit > 0 and not opts.sort and trace:has("time") and (lists_calls or not info.entries) then
  for event in (lists_calls and trace:where("calls > 0") or trace):events() do
    seen = seen + 1
    if seen > limit and event.time then
      -- `to` is the faster, but it would clip the metrics of events that last.
      local lasts = trace:has("duration") and not lists_calls
      start = lasts and trace:where(("time <= %d"):format(event.time)) or trace:to(event.time + 1)
      title = ("The first %d %s"):format(limit, lists_calls and "calls" or "events")
      break
    end
  end
end

local rows
if lists_calls then
  rows = start:calls()
else
  local columns = {}
  for index, name in ipairs(info.columns) do
    columns[index] = { [name] = ("field(%q)"):format(name) }
  end
  if opts.dates then
    table.insert(columns, 1, "date")
  end
  rows = start:rows(columns, #info.inputs > 1 and "input" or {}, "stack")
  rows = trace:has("time") and rows:sort("time") or rows
end
rows = title and rows:head(limit) or rows

if lists_calls and opts.for_people then
  rows = rows:add("call", function(call)
    return ("  "):rep(math.min(call.depth - 1, 60)) .. call.name
  end)
  rows = rows:select("time", "duration", "tid", "depth", "thread", "call")
end
show(rows, title and title .. " (--limit 0 shows all)", { limit = limit })
