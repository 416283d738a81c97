--- The HPROF agent's ranked tables, from any trace.
-- Usage: profsh hprof [NAME=VALUE,...] TRACE...      (or --NAME VALUE)
--
--   cpu=samples|times, heap=sites, monitor=y   Which tables (default: all that the trace can fill)
--   cutoff=RATIO   Leave out rows below this share (default: 0.0001)
--   depth=N        Innermost frames that tell traces apart (default: 4)
--   lineno=y|n     Whether lines tell them apart (default: y)
--   thread=y|n     Whether threads do (default: n)
--
-- Of an HPROF file, depth and thread are as recorded unless given.
-- @raw
local tables = require("hprof.tables")

-- The agent's NAME=VALUE,... is --NAME=VALUE for each.
local words = {}
for _, word in ipairs(arg) do
  if word:find("^%-*%a+=") and not profsh.is_file(word) then
    for setting in word:gsub("^%-*", ""):gmatch("[^,]+") do
      table.insert(words, "--" .. setting .. (setting:find("=") and "" or "="))
    end
  else
    table.insert(words, word)
  end
end

local settings = require("old_tools.options")(words, {
  ["--cpu"] = { "cpu", takes = "text", choices = "samples|times" },
  ["--heap"] = { "heap", takes = "text", choices = "sites" },
  ["--monitor"] = { "monitor", takes = "text", choices = "y|n" },
  ["--lineno"] = { "lineno", takes = "text", choices = "y|n" },
  ["--thread"] = { "thread", takes = "text", choices = "y|n" },
  ["--cutoff"] = { "cutoff", takes = "ratio" },
  ["--depth"] = { "depth", takes = "number" },
})
if #settings == 0 then
  profsh.usage("hprof needs a trace; try --help")
elseif (settings.depth or 0) < 0 then
  profsh.usage("--depth takes a number from 0 up")
end

local trace = profsh.open({ table.unpack(settings) })
local is_hprof = trace:info().format:find("^hprof") ~= nil
settings.as_recorded = is_hprof and not (settings.depth or settings.lineno or settings.thread)
settings.cutoff = settings.cutoff or 0.0001
settings.depth = settings.depth or not is_hprof and 4 or nil
settings.thread = settings.thread or is_hprof and "y" or "n"
require("hprof.text")(trace, tables.of(trace, settings))
