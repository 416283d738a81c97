-- Runs all the bundled scripts on a trace, as someone would who knows nothing of it. The caller
-- says what the trace holds. A script must then succeed, unless it needs something else.
local support = require("support")

local every_script = {}

local FORMATS = {}
for format in require("profsh.cli.options").index()["--format"].value:gmatch("[^|]+") do
  table.insert(FORMATS, format)
end

--- What a script takes besides the trace, for which TRACE stands.
local WORDS = {
  annotate = "/a/",
  callers = "/a/",
  check = "--max /./=100%",
  diff = "TRACE",
  export = "--as speedscope",
  gprofng = "-functions -calltree",
  jprof = "/bin/sh",
  split = "--part a=/a/ --top 2",
  why = "/a/",
}

local NO_STACKS = "only caller-callee arcs"

--- A script is refused with these words and this status, by default 1, if the trace holds nothing
--- of what it `needs`, or holds what it is `against`. The first row that applies counts.
local REFUSALS = {
  { "allocs", needs = "allocations", words = "needs alloc_bytes" },
  { "annotate", against = "no-lines", words = "no source lines" },
  { "calls", needs = "entries", words = "need a trace of entries and exits" },
  { "check", against = "no-cost", words = "check failed", status = 3 },
  { "collections", needs = "heap", words = "needs heap_dump" },
  { "dmtracedump", needs = "entries", words = "needs a trace of entries and exits" },
  { "export", against = "negatives", words = "has negative values" },
  { "flame", against = "arcs", words = NO_STACKS },
  { "gc", needs = "gc", words = "needs gc_time" },
  { "group", needs = "threads", words = "no threads, so give a --key", status = 2 },
  { "heap", needs = "heap", words = "needs heap_dump" },
  {
    "hprof",
    against = "nothing-for-hprof",
    words = "no samples, times, sites",
  },
  { "io", needs = "io", words = "needs io_time" },
  { "jprof", against = "arcs", words = NO_STACKS },
  { "leaks", needs = "allocations live-bytes", words = "needs live_bytes" },
  { "locks", needs = "locks", words = "needs wait" },
  { "strings", needs = "heap", words = "needs heap_dump" },
  { "suspects", needs = "heap", words = "needs heap_dump" },
  { "syscalls", needs = "syscalls", words = "needs syscall_time" },
  { "threads", needs = "threads thread-counts heap", words = "needs tid or thread" },
  { "timeline", needs = "times", words = "needs time" },
  { "tree", against = "arcs", words = NO_STACKS },
  { "waits", needs = "waits", words = "needs off_cpu or wait" },
  { "why", needs = "heap", words = "needs heap_dump" },
  { "check", against = "arcs", words = NO_STACKS },
  { "split", against = "arcs", words = NO_STACKS },
  { "gprofng", against = "arcs", words = NO_STACKS },
}

local IS_RAW = { dmtracedump = true, gprofng = true, hprof = true, jprof = true }

local function command_of(script, trace, format)
  local words = { script }
  for word in (WORDS[script] or ""):gmatch("%S+") do
    table.insert(words, word == "TRACE" and trace or word)
  end
  table.insert(words, trace)
  if not IS_RAW[script] and script ~= "export" then
    table.move({ "--format", format }, 1, 2, #words + 1, words)
  end
  return words
end

local function holds_any(traits, wanted)
  for trait in wanted:gmatch("%S+") do
    if (" " .. traits .. " "):find(" " .. trait .. " ", 1, true) then
      return true
    end
  end
  return false
end

local function expected_refusal(script, traits)
  for _, refusal in ipairs(REFUSALS) do
    local lacks_something = refusal.needs and not holds_any(traits, refusal.needs)
    local is_hindered = refusal.against and holds_any(traits, refusal.against)
    if refusal[1] == script and (lacks_something or is_hindered) then
      return refusal
    end
  end
end

--- `traits` are words of REFUSALS. `turn` shifts which script gets which output format.
function every_script.run(trace, traits, turn)
  for index, script in ipairs(require("profsh.script.search_path").names()) do
    local words = command_of(script, trace, FORMATS[(index + turn) % #FORMATS + 1])
    local result = support.profsh(words)
    local label = table.concat(words, " ") .. "\n" .. result.stderr
    local refusal = expected_refusal(script, traits)
    if refusal then
      support.equal(result.status, refusal.status or 1, label)
      support.contains(result.stderr, refusal.words, label)
    else
      support.equal(result.status, 0, label)
      assert(result.stdout .. result.stderr ~= "", label)
    end
    assert(not result.stdout:find("%f[%w][-+]?nan%%"), label)
  end
end

return every_script
