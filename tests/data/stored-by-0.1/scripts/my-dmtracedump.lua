--- Android's dmtracedump: exclusive, inclusive, class and method tables.
-- Usage: profsh dmtracedump [-ho] [-s URL] [-d OLD] [-g PNG [-k] [-t PERCENT]] TRACE
--
--   -d OLD       Compare with this earlier trace
--   -g PNG       Also draw the call graph, through Graphviz
--   -k           Keep the graph's source as PNG.dot
--   -t PERCENT   Draw a callee that takes this share of its caller's time (default: 20)
--   -h           Write HTML
--   -s URL       The folder of a sortable.js, for the HTML tables of -d
--   -o           List the records instead
-- @raw
local methods = require("dmtracedump.methods")

local options = require("old_tools.options")(arg, {
  ["-d"] = { "old", takes = "text" },
  ["-g"] = { "graph", takes = "text" },
  ["-h"] = { "html" },
  ["-k"] = { "keep" },
  ["-o"] = { "dump" },
  ["-s"] = { "sortable", takes = "text" },
  ["-t"] = { "threshold", takes = "number" },
})
if #options ~= 1 then
  profsh.usage("dmtracedump takes one trace; try --help")
end

collectgarbage("incremental", 400) -- nearly all that this makes stays in use
if options.dump then
  local opened = profsh.open(options[1], { records = true })
  if opened:info().format ~= "art" then
    error("-o lists the records of an Android method trace; for this one, try `profsh events`", 0)
  end
  require("dmtracedump.records")(opened)
elseif options.old then
  local old, new = methods.open(options.old), methods.open(options[1])
  require("dmtracedump.compare")(old, new, options)
else
  local profile = methods.open(options[1])
  local edges = require("dmtracedump.edges")(profile)
  require("dmtracedump.report")(profile, edges, options.html)
  if options.graph then
    require("dmtracedump.graph")(profile, edges, options)
  end
end
