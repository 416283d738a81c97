--- An overview: what the trace is, its threads, its hottest functions and its hottest path.
-- It adapts to what the trace holds. --limit sets the rows of each section.

-- A section is a module with `show(trace)`, which shows nothing where it does not apply.
local SECTIONS = { "threads", "functions", "path", "kinds" }

show(trace)
for _, name in ipairs(SECTIONS) do
  require("report." .. name).show(trace)
end
