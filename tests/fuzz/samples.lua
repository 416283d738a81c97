-- A small input of each format, and the options that name their functions.
local paths = {
  "tests/data/shell/shop.txt",
  "tests/data/art/gen-streaming-v2.trace.gz",
  "tests/data/gprofng/heap.er",
  "tests/data/hprof/made-jvmpi.hprof",
  "tests/data/hprof/made-jvmpi-monitor-times.hprof.txt",
  "tests/data/jprof/shapes/jprof-log.gz",
  "tests/data/perf/dwarf.data.gz",
  "tests/data/perf/flat.perf.txt.gz",
  { "tests/data/pprof/go-mutex.pb.gz", "tests/data/pprof/go-mutex.pb.gz" },
}
local options = { jobs = 1, symbols = { "tests/data/perf/bin", "tests/data/jprof/shapes" } }

return { paths = paths, options = options }
