-- What the tests need to know about each input format. The specs, the fuzz targets and their seeds,
-- and the allocation test all read this table, and loading it fails if a reader has no row.
--
--   samples   Small inputs in tests/data. A list of paths is opened as one trace.
--   page      Its page in docs/formats.
--   corpus    Its folder of the reference corpus, if it has one of its own.
--   symbols   A folder in tests/data with the programs that the samples name.
--   file      The name that the trace's file must have, if the reader needs one.
--   is_folder The reader is given the folder that holds `file`.
local profsh = require("profsh")

local ROWS = {
  art = { samples = { "art/gen-streaming-v2.trace.gz" }, page = "art.md", corpus = "art" },
  bpf = { samples = { "bpf/made-bpftrace.txt", "bpf/made-bcc.txt" }, page = "bpf.md" },
  chrome = { samples = { "chrome/made.json" }, page = "chrome.md", corpus = "chrome" },
  cpuprofile = { samples = { "v8/busy.cpuprofile" }, page = "v8.md" },
  firefox = {
    samples = { "firefox/made-raw.json", "firefox/samply.json.gz" },
    page = "firefox.md",
    corpus = "firefox",
    symbols = "perf/bin",
  },
  callgrind = {
    samples = { "mill/mill.callgrind.gz" },
    page = "callgrind.md",
    corpus = "callgrind",
  },
  heaptrack = {
    samples = { "mill/mill.heaptrack.gz" },
    page = "heaptrack.md",
    corpus = "heaptrack",
  },
  folded = { samples = { "names/go.folded" }, page = "folded.md", corpus = "folded" },
  gprofng = {
    samples = { "gprofng/heap.er" },
    page = "gprofng.md",
    corpus = "gprofng",
    file = "log.xml",
    is_folder = true,
  },
  heapprofile = { samples = { "v8/busy.heapprofile" }, page = "v8.md" },
  hprof = {
    samples = { "hprof/made-jvmpi.hprof", "hprof/made-jvmpi-monitor-times.hprof.txt" },
    page = "hprof.md",
    corpus = "hprof",
  },
  jfr = { samples = { "jfr/jdk17.jfr.gz" }, page = "jfr.md", corpus = "jfr" },
  jprof = {
    samples = { "jprof/shapes/jprof-log.gz" },
    page = "jprof.md",
    corpus = "jprof",
    symbols = "jprof/shapes",
    file = "jprof-log",
  },
  massif = { samples = { "massif/massif.out" }, page = "massif.md" },
  perf = {
    samples = { "perf/dwarf.data.gz", "perf/switches.data.gz", "perf/syscalls.data.gz" },
    page = "perf.md",
    corpus = "perf",
    symbols = "perf/bin",
  },
  ["perf-script"] = { samples = { "shell/shop.txt", "perf/flat.perf.txt.gz" }, page = "perf.md" },
  pprof = {
    samples = { { "pprof/go-mutex.pb.gz", "pprof/go-mutex.pb.gz" } },
    page = "pprof.md",
    corpus = "pprof",
  },
  pstats = { samples = { "pstats/oven.prof" }, page = "pstats.md", corpus = "small" },
  simpleperf = {
    samples = { "simpleperf/made.data", "simpleperf/made.trace" },
    page = "simpleperf.md",
    corpus = "simpleperf",
  },
  speedscope = {
    samples = { "speedscope/made.json" },
    page = "speedscope.md",
    corpus = "speedscope",
  },
  ["thread-dump"] = {
    samples = {
      "thread-dump/jdk17-three.log",
      "thread-dump/go-debug1.txt",
      "thread-dump/go-panic.txt",
    },
    page = "thread-dump.md",
    corpus = "thread-dump",
  },
}

local function in_data(sample)
  if type(sample) == "string" then
    return "tests/data/" .. sample
  end
  local paths = {}
  for index, name in ipairs(sample) do
    paths[index] = in_data(name)
  end
  return paths
end

-- The rows in the order of profsh.formats, each with its `name`, and with paths from the root.
local formats = {}
for index, name in ipairs(profsh.formats) do
  local row = ROWS[name] or error(("tests/formats.lua needs a row for the format %s"):format(name))
  row.name, row.samples = name, in_data(row.samples)
  row.symbols = row.symbols and in_data(row.symbols)
  formats[index] = row
end
return formats
