--- An overview: what the trace is, its threads, its hottest functions and its hottest path.
-- It adapts to what the trace holds. --limit sets the rows of each section. With -o report.html it
-- is a page to send, whose timeline, flame graphs and functions follow what its reader picks.

-- A section is a module with `show(trace)`, which shows nothing where it does not apply.
local SECTIONS = { "gc", "threads", "functions", "path", "kinds" }
if opts.format == "html" then
  SECTIONS = { "gc", "pictures", "path", "kinds" }
  if trace:info().kind == "dominators" then
    SECTIONS = { "heap_page" }
  end
end
if require("profsh.scripts.dumps").is_series(trace) and not trace:info().difference then
  SECTIONS = { "dump", opts.format == "html" and "pictures" or "functions" }
end

show(trace)
for _, name in ipairs(SECTIONS) do
  require("profsh.scripts.report." .. name).show(trace)
end
