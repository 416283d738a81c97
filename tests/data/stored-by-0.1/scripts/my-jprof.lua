--- Mozilla's jprof analyser: hierarchical and flat profiles as HTML.
-- Usage: profsh jprof [OPTION...] PROGRAM LOG...
--
--   -t, --threads         One report for each thread
--   -T, --only-thread N   As -t, but only this thread
--   -i NAME               Keep samples with this function; repeat for any of several
--   -e NAME               Drop samples with this function
--   -s N                  Use the N innermost frames
--   -l, --last            Only the last section
--   --all                 All sections (the default)
--   -x, --start N         From this section
--   -n, --end N           Up to this section, but without it
--   --cleo                Write Cleopatra text instead
--   --output-dir DIR      Write DIR/LOG.html. Several logs each get LOG.html
--   -v                    Describe the log and its modules on standard error
-- @raw
local flag, valued = { "ignored" }, { "ignored", takes = "text" }
local known = { ["-a"] = flag, ["-d"] = flag, ["-g"] = flag, ["-q"] = flag, ["-R"] = flag }
known["-h"], known["-r"] = valued, valued
for spellings, option in pairs({
  ["-t --threads"] = { "threads" },
  ["-T --only-thread"] = { "only_thread", takes = "number" },
  ["-i"] = { "include", takes = "texts" },
  ["-e"] = { "exclude", takes = "texts" },
  ["-s"] = { "depth", takes = "number" },
  ["-l --last"] = { "last" },
  ["-A --all"] = { "all" },
  ["-x --start"] = { "start", takes = "number" },
  ["-n --end"] = { "finish", takes = "number" },
  ["-c --cleo"] = { "cleo" },
  ["-o --output-dir"] = { "folder", takes = "text" },
  ["-v"] = { "verbose" },
}) do
  for spelling in spellings:gmatch("%S+") do
    known[spelling] = option
  end
end
local options = require("old_tools.options")(arg, known)
if #options < 2 then
  profsh.usage("jprof takes a PROGRAM and at least one LOG; try --help")
end

local function selected(trace)
  if options.last and not options.all then
    trace = trace:section("last")
  elseif (options.start or options.finish) and not options.all then
    local last = options.finish or math.maxinteger
    trace = trace:where(("section >= %d and section < %d"):format(options.start or 0, last))
  end
  trace = options.include and trace:include(options.include) or trace
  trace = options.exclude and trace:exclude(options.exclude) or trace
  return options.depth and trace:depth(math.max(options.depth, 1)) or trace
end

--- The threads that have samples, in order of their first.
local function threads_of(trace)
  if not trace:has("tid") then
    error("this log's layout does not record threads", 0)
  end
  local first = trace:has("time") and "min(time)" or "min(tid)"
  return trace:group("tid", { first = first }):sort("first", "tid")
end

local function describe(trace)
  local info = trace:info()
  io.stderr:write(("%d samples in %d sections\n"):format(info.events, info.inputs[1].sections))
  for _, module in ipairs(info.modules) do
    io.stderr:write(profsh.escape.terminal(("%s: %s"):format(module.path, module.state)), "\n")
  end
end

for index = 2, #options do
  local log = options[index]
  local whole <close> = profsh.open(log, { exe = options[1] })
  if whole:info({ events = false }).stacks == "arcs" then
    error(log .. ": jprof needs stacks, but this trace has only caller-callee arcs", 0)
  elseif options.verbose then
    describe(whole)
  end
  local trace = selected(whole)
  local threads = (options.threads or options.only_thread) and threads_of(trace) or nil
  local to_file, parts = options.folder or #options > 2, {}
  local write = to_file and function(...)
    parts[#parts + 1] = table.concat({ ... })
  end or io.write
  require(options.cleo and "jprof.cleopatra" or "jprof.page")(
    write,
    trace,
    threads,
    options.only_thread
  )
  if to_file then
    local path = (options.folder and options.folder .. "/" or "") .. log .. ".html"
    profsh.write_file(path, table.concat(parts), { make_folders = true })
  end
end
