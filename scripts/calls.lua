--- How long single calls take: count, median, p99 and maximum, and the slowest ones.
-- It needs a trace of entries and exits. Durations are wall time where the trace has it, and
-- include callees, so `sum` counts a recursion's time once for each of its levels.
-- @option --of MATCHER...   Only these functions
local calls = trace:single_calls(table.unpack(opts.of))

local by_function = calls:group({ name = "leaf()" }, {
  sum = "sum(duration)",
  median = "quantile(duration, 0.5)",
  p99 = "quantile(duration, 0.99)",
  max = "max(duration)",
})
by_function = by_function:select("name", { count = "events" }, "sum", "median", "p99", "max")
show(by_function:sort("-sum"), "Calls by function", { limit = 20 })

-- The slowest N calls are at least as slow as the maximum of the Nth function.
local wanted = opts.limit or 10
local least = wanted > 0 and not opts.sort and by_function:sort("-max")[wanted]
local slow = least and calls:where("duration >= " .. least.max) or calls
local columns = { "duration", "time", "tid", "thread", { name = "leaf()" } }
if calls:has("cpu") then
  table.insert(columns, 2, "cpu")
end
if calls:has("detail") then
  table.insert(columns, "detail")
end
local slowest = slow:rows(columns):sort("-duration", "time")
show(least and slowest:head(wanted) or slowest, "Slowest calls", { limit = wanted })
