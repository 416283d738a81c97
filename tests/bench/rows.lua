-- The large inputs, their peers and their targets. In a command, $IN is the input and $TOOLS the
-- folder of tools. `faster` is the least speed-up over the peer; `within` is the most time, as a
-- multiple of the peer's; `answer` must occur in profsh's output.
local WC = "wc -l $IN"
local DMTRACEDUMP = "dmtracedump $IN >/dev/null"
local PPROF = "$TOOLS/go/bin/go tool pprof -top -symbolize=none"
local PERF_INLINE = "perf report --stdio --inline --children -g none -i $IN"
local SAMPLY = "$TOOLS/samply/bin/samply import --save-only -o $TOOLS/samply.json $IN"
local JSON_PARSE = [[node -e 'JSON.parse(fs.readFileSync(process.argv[1], "utf8"))' $IN]]

local function row(name, input, command, peer, targets)
  targets.name, targets.input, targets.command, targets.peer = name, input, command, peer
  targets.set = input:match("^[^/]*")
  return targets
end

--- A compressed copy may take as long as the plain file and the decompressor, one after the other.
local function packed(name, input, script, extension, decompressor, megabytes)
  local peer = ("$PROFSH %s $IN && %s -dc $IN.%s >/dev/null"):format(
    script,
    decompressor,
    extension
  )
  local targets = { within = 1, megabytes = megabytes, is_copy = true }
  return row(name, "packed/" .. input, ("%s $IN.%s"):format(script, extension), peer, targets)
end

return {
  row("art", "art/big.trace", "top --metric cpu $IN", DMTRACEDUMP, {
    faster = 30,
    megabytes = 500,
    answer = "50.6 s of cpu",
  }),
  row("dmtracedump", "art/big.trace", "dmtracedump $IN >/dev/null", DMTRACEDUMP, {
    faster = 12,
    megabytes = 700,
  }),
  row("report-page", "art/big.trace", "report -o $TOOLS/report.html $IN", "$PROFSH top $IN", {
    within = 4,
    megabytes = 800,
  }),
  row("export", "art/big.trace", "export -o $TOOLS/export.pb.gz $IN", "$PROFSH top $IN", {
    within = 8,
    megabytes = 800,
  }),
  row("calls", "art/big.trace", "calls $IN", "$PROFSH top $IN", {
    within = 3,
    megabytes = 800,
    answer = "212,145",
  }),
  row("jprof", "jprof/jprof-log", "top --exe $TOOLS/clang/bin/clang-17 $IN", WC, {
    within = 9,
    megabytes = 350,
    answer = "885,258 samples",
  }),
  row(
    "gprofng",
    "gprofng/cc1plus-heap.er",
    "top --metric live_bytes $IN",
    "gprofng display text -functions $IN",
    { faster = 12, megabytes = 350 }
  ),
  row("big-times", "hprof/big-times.hprof.txt", "top --metric cpu $IN", WC, {
    within = 7,
    megabytes = 250,
  }),
  row("big-heap", "hprof/big-heap.hprof", "heap $IN", WC, { within = 5, megabytes = 200 }),
  row("retained", "hprof/big-heap.hprof", "heap --retained --format csv $IN", WC, {
    within = 50,
    megabytes = 1000,
    answer = "48000016",
  }),
  row("suspects", "hprof/big-heap.hprof", "suspects $IN", WC, {
    within = 25,
    megabytes = 1000,
    answer = "big.BigHeap.store",
  }),
  row("perf", "perf/big.perf.data", "top $IN", "perf report --stdio --children -g none -i $IN", {
    faster = 20,
    megabytes = 370,
  }),
  row("samply", "perf/big.perf.data", "top $IN", SAMPLY, { faster = 15 }),
  row("unwind", "unwind/big.data", "top $IN", SAMPLY, { faster = 3, megabytes = 100 }),
  row(
    "waits",
    "sched/big.data",
    "waits $IN",
    "perf sched timehist -s -i $IN",
    { faster = 10, megabytes = 400 }
  ),
  row("inlines", "perf/big.perf.data", "top --inlines $IN", "$PROFSH top $IN", { within = 3 }),
  row("cxx-inlines", "hotspot/big.data", "top --inlines $IN", PERF_INLINE, {
    faster = 10,
    answer = "Node::in(",
  }),
  row("cxx-lines", "hotspot/big.data", "lines $IN", PERF_INLINE, {
    faster = 10,
    answer = "opto/node.hpp:",
  }),
  row("perf-script", "perf/big.perf.txt", "top $IN", WC, { within = 8, megabytes = 140 }),
  row("pprof", "pprof/big.pb.gz", "top $IN", PPROF .. " $IN", { faster = 50, megabytes = 400 }),
  row("folded", "folded/big.folded", "flame -o $TOOLS/flame.svg $IN", WC, {
    within = 9,
    megabytes = 200,
  }),
  row("jfr", "jfr/big.jfr", "top --event tlab $IN", "$TOOLS/jdk/bin/jfr view tlabs $IN", {
    faster = 12,
    megabytes = 400,
  }),
  row("chrome-edges", "chrome/edges.json", "top $IN", JSON_PARSE, { faster = 5, megabytes = 250 }),
  row(
    "chrome-slices",
    "chrome/slices.json",
    "top $IN",
    JSON_PARSE,
    { faster = 5, megabytes = 250 }
  ),
  row("firefox", "firefox/big.json", "top $IN", JSON_PARSE, { faster = 4, megabytes = 300 }),
  row(
    "callgrind",
    "callgrind/big.xdebug",
    "top $IN",
    "callgrind_annotate --auto=no $IN",
    { faster = 100, megabytes = 100 }
  ),
  row("heaptrack", "heaptrack/big.zst", "top $IN", "heaptrack_print $IN", {
    faster = 3,
    megabytes = 500,
  }),
  packed("text-gzip", "big.perf.txt", "top", "gz", "igzip", 150),
  packed("text-zstd", "big.perf.txt", "top", "zst", "zstd", 150),
  packed("heap-gzip", "big-heap.hprof", "heap", "gz", "igzip", 110),
  packed("heap-zstd", "big-heap.hprof", "heap", "zst", "zstd", 110),
  row("fleet", "fleet/hosts", "top $IN", PPROF .. " $IN/*", { faster = 10, memory_growth = 1.5 }),
}
