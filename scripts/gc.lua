--- The garbage collector's pauses: their share of the run, their causes, and the longest ones.
-- Only the time in which the program stood still counts, not the collector's concurrent work.
-- @needs gc_time
local gc = require("profsh.scripts.report.gc")

local pauses = gc.pauses(trace)
show(gc.overview(trace, pauses), "Pauses")
show(gc.by_cause(pauses), "By cause")

local columns = { "duration", "time", "gcId", "cause", "collector" }
if #trace:info({ events = false }).inputs > 1 then
  table.insert(columns, "input")
end
show(pauses:select(table.unpack(columns)):sort("-duration", "time"), "Longest", { limit = 10 })
