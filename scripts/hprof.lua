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

local CHOICES =
  { cpu = "samples|times", heap = "sites", monitor = "y|n", lineno = "y|n", thread = "y|n" }
local NUMBERS = { cutoff = "^[%d.eE-]+$", depth = "^%d+$" }

local settings, paths = {}, {}
local function set(name, value)
  local choices = CHOICES[name] and "|" .. CHOICES[name] .. "|"
  if NUMBERS[name] and value:find(NUMBERS[name]) and tonumber(value) then
    settings[name] = tonumber(value)
  elseif choices and choices:find("|" .. value .. "|", 1, true) then
    settings[name] = value
  else
    profsh.usage(("hprof does not take %s=%s; try --help"):format(name, value))
  end
end

local index = 1
while arg[index] do
  local word = arg[index]
  if word:find("^%-*%a+=") and not profsh.is_file(word) then
    for setting in word:gsub("^%-*", ""):gmatch("[^,]+") do
      set(setting:match("^[^=]*"), setting:match("=(.*)") or "")
    end
  elseif word:find("^%-%-") then
    index = index + 1
    set(word:sub(3), arg[index] or "")
  else
    table.insert(paths, word)
  end
  index = index + 1
end
if #paths == 0 then
  profsh.usage("hprof needs a trace; try --help")
end

local trace = profsh.open(paths)
local is_hprof = trace:info().format:find("^hprof") ~= nil
settings.as_recorded = is_hprof and not (settings.depth or settings.lineno or settings.thread)
settings.cutoff = settings.cutoff or 0.0001
settings.depth = settings.depth or not is_hprof and 4 or nil
settings.thread = settings.thread or is_hprof and "y" or "n"
require("hprof.text")(trace, tables.of(trace, settings))
