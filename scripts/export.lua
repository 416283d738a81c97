--- Writes the trace for another tool, or as a snapshot that needs no binaries.
--   pprof       x.pb.gz            Every metric, lines, and fields as labels; no times
--   folded      x.folded           One metric and names; no threads, times or lines
--   speedscope  x.speedscope.json  One metric, by thread and in order; no lines
--   callgrind   x.callgrind        Every metric by line and call; no stacks, threads or times
--   chrome      x.json             Each call of an entry/exit trace, for Perfetto
-- A file holds one kind of event, with the view options applied.
-- @option -o, --output FILE   The file to write; by default, standard output
-- @option --as pprof|folded|speedscope|callgrind|chrome   The format; default: from -o's extension
if not opts.output and not opts.as then
  profsh.usage("export needs -o FILE, or --as FORMAT for standard output")
end
trace:save(opts.output or "-", opts.as)
