local pictured = require("pictured")
local support = require("support")
local equal, contains, saved, top = support.equal, support.contains, pictured.saved, pictured.top

local example = support.data("perf/mill.perf.txt.gz")

describe("a pprof export", function()
  local shop = pictured.shop()
  local reopened = profsh.open(saved(shop, "shop.pb.gz"))

  it("keeps every metric, and the current one as its default", function()
    equal(top(reopened:metric("cpu", "samples")), top(shop:metric("cpu", "samples")))
    equal({ reopened:info().metric, reopened:total() }, { "cpu", 100000000 })
    equal(profsh.open(saved(shop:metric("samples"), "x.pb.gz")):total(), 7)
  end)

  it("is one gzip member, the same for any number of workers, when it has many samples", function()
    local count, lines = 50000, {}
    for index = 1, count do
      lines[index] = ("main;f%d;g%d %d\n"):format(index // 300, index % 300, index)
    end
    local input, exports = support.temp_file("many.folded", table.concat(lines)), {}
    for jobs = 1, 2 do
      local path = support.temp_folder() .. "/many.pb.gz"
      support.output({ "export", input, "--jobs", tostring(jobs), "-o", path })
      equal(profsh.open(path):total(), count * (count + 1) // 2)
      exports[jobs] = support.read(path)
      local expanded = support.run({ "gzip", "-dc", path })
      equal(expanded.status, 0)
      equal(string.unpack("<I4", exports[jobs], -4), #expanded.stdout, "the last member's size")
    end
    equal(exports[1] == exports[2], true)
  end)

  it("keeps lines and inlined calls", function()
    equal(top(reopened:by("line")), top(shop:by("line")))
    equal(reopened:inlines(false):functions()[2].self, 40000000)
  end)

  it("keeps fields and labels, and adds up events that differ only in time", function()
    equal(reopened:info().fields, { "thread", "tid" })
    equal({ reopened:thread("painter"):total(), reopened:info().events }, { 34000000, 6 })
    local labelled = shop:label("library", function(frame)
      return frame.module
    end)
    equal(profsh.open(saved(labelled, "x.pb.gz")):where("library == 'libc.so'"):total(), 50000000)
  end)

  it("refuses what depends on how many events a sample stands for", function()
    local builder = profsh.builder({ metrics = { blocks = "count" }, fields = { size = "bytes" } })
    for _, size in ipairs({ 10, 10, 10, 70 }) do
      builder:add({ "main" }, { blocks = 1, size = size })
    end
    local original = builder:finish()
    local snapshot = profsh.open(saved(original, "x.pb.gz"))
    local merged = profsh.merge({ original, snapshot })
    local aggregates = { "sum(size)", "mean(size)", "quantile(size, 0.5)", "max(blocks)" }
    for _, trace in ipairs({ snapshot, merged, snapshot:root("size") }) do
      support.raises(function()
        return trace:metric("size"):total()
      end, "stands for many events")
      for _, aggregate in ipairs(aggregates) do
        support.raises(function()
          return trace:group(aggregate)
        end, "needs single events")
      end
    end
    local row = snapshot:group({ bytes = "sum(size * blocks)", least = "min(size)" })[1]
    equal({ row.bytes, row.least }, { 100, 10 })
    equal(profsh.open(saved(original:metric("size"), "x.pb.gz")):total(), 100)
  end)

  it("gives `io` no number of calls", function()
    local path = saved(profsh.open(support.data("gprofng/io.er")), "x.pb.gz")
    local header = support.output({ "io", path, "--format", "csv" }):match("[^\n]*io_time[^\n]*")
    contains(header, "read_bytes")
    support.lacks(header, "calls")
  end)

  it("keeps the kind, the aliases of metrics, and counts of calls", function()
    local mill = profsh.open(saved(profsh.open(example), "x.pb.gz"))
    equal({ mill:info().kind, mill:metric("cpu"):total() }, { "cpu-clock:u", 318250000 })
    local rows = profsh.open(saved(pictured.calls(), "x.pb.gz")):functions()
    equal({ rows[2].name, rows[2].calls, rows[2].self }, { "step", 2, 3500 })
    equal(profsh.open(saved(pictured.calls():hide("step"), "x.pb.gz")):functions()[1].calls, nil)
  end)

  it("keeps a view, a difference and awkward names", function()
    local views =
      { shop:thread(1):hide("scan"):invert(), shop:thread(1):base(shop), pictured.awkward() }
    for index, view in ipairs(views) do
      equal(top(profsh.open(saved(view, "x.pb.gz"))), top(view), index)
    end
  end)

  it("repeats the warnings of what it was made from", function()
    local path =
      saved(profsh.builder():add({ "a" }):warn("3 records were lost"):finish(), "x.pb.gz")
    contains(
      select(2, support.output({ "top", path })),
      "when it was exported: (built in Lua): 3 records were lost"
    )
  end)
end)

describe("the text exports", function()
  it("fold each stack once", function()
    local lines = {
      "(no stack) 4000000",
      "main 6000000",
      "main;parse 10000000",
      "main;parse;scan 30000000",
      "main;parse;parse;copy 20000000",
      "main;draw;copy 30000000\n",
    }
    equal(support.read(saved(pictured.shop(), "x.folded")), table.concat(lines, "\n"))
  end)

  it("keep a name from ending a frame or a line, or beginning a comment", function()
    local trace = profsh.builder():add({ "#a;b", "c\n\27" }, 2):finish()
    equal(support.read(saved(trace, "x.folded")), "\\#a:b;c\\x0a\\x1b 2\n")
  end)

  it("give speedscope each thread's stacks in order of time", function()
    local file = profsh.json.decode(support.read(saved(pictured.shop(), "x.speedscope.json")))
    local painter, names = file.profiles[2], {}
    for _, stack in ipairs(painter.samples) do
      table.insert(names, file.shared.frames[stack[#stack] + 1].name)
    end
    equal({ painter.name, painter.unit }, { "cpu, thread painter, tid 2", "nanoseconds" })
    equal({ names, painter.weights }, { { "copy", "(no stack)" }, { 30000000, 4000000 } })
  end)

  it("give speedscope entries and exits as such", function()
    local file = profsh.json.decode(support.read(saved(pictured.calls(), "x.speedscope.json")))
    local events = {}
    for index, event in ipairs(file.profiles[1].events) do
      events[index] = event.type .. file.shared.frames[event.frame + 1].name .. event.at
    end
    equal(table.concat(events, " "), "Omain0 Ostep1000 Cstep3500 Ostep4000 Cstep5000 Cmain10000")
  end)

  it("give Chrome each call, in microseconds", function()
    local calls, thread = {}, nil
    for _, event in
      ipairs(profsh.json.decode(support.read(saved(pictured.calls(), "x.json"))).traceEvents)
    do
      calls[#calls + 1] = event.ph == "X" and { event.name, event.ts, event.dur, event.tid } or nil
      thread = event.name == "thread_name" and event.args.name or thread
    end
    equal(calls, { { "main", 1, 10, 7 }, { "step", 2, 2.5, 7 }, { "step", 5, 1, 7 } })
    equal(thread, 'the "ui"')
  end)

  it("keep awkward names as JSON text", function()
    local file = profsh.json.decode(support.read(saved(pictured.awkward(), "x.speedscope.json")))
    for index, name in ipairs(pictured.AWKWARD) do
      equal(file.shared.frames[index + 2].name, name)
    end
  end)
end)

describe("export", function()
  it("gives the same bytes with any number of workers", function()
    local random, lines = support.generator(7), {}
    for index = 1, 120000 do
      lines[index] = ("main;f%d;g%d;a_longer_name_%d 1\n"):format(random(30), random(30), random(9))
    end
    local input = support.temp_file("big.folded", table.concat(lines))
    for _, export in ipairs(require("profsh.core").exports) do
      local format = export.name
      local path = format == "chrome" and support.data("art/gen-v5.trace.gz") or input
      local alone = support.output({ "export", "--as", format, "--jobs", "1", path })
      assert(alone == support.output({ "export", "--as", format, "--jobs", "4", path }), format)
    end
  end)

  it("leaves the file as it was when the format cannot hold the trace", function()
    local path = support.temp_file("x.folded", "before")
    local chrome = support.profsh({ "export", "--as", "chrome", "-o", path, example })
    contains(chrome.stderr, "need a trace of entries and exits")
    for _, format in ipairs({ "folded", "speedscope", "callgrind" }) do
      support.raises(function()
        pictured.shop():thread(1):base(pictured.shop()):save(path, format)
      end, "cpu has negative values")
    end
    equal({ chrome.status, support.read(path) }, { 1, "before" })
    equal(require("profsh.system").list_folder(path:match("(.*)/")), { "x.folded" })
  end)

  it("never writes over an input, and notices a full disk", function()
    local path = support.temp_file("x.folded", "a;b 1\n")
    contains(support.profsh({ "export", "-o", path, path }).stderr, "would overwrite the input")
    equal(support.read(path), "a;b 1\n")
    local full = support.profsh({ "export", "--as", "speedscope", "-o", "/dev/full", example })
    equal(full.status, 1)
    contains(full.stderr, "No space left")
  end)

  it("asks for a format that the name does not tell", function()
    local result = support.profsh({ "export", "-o", support.temp_folder() .. "/x.txt", example })
    equal(result.status, 2)
    contains(result.stderr, "tells no format")
  end)

  it("is refused in the sandbox", function()
    local folder = support.temp_folder({ ["save.lua"] = "trace:save('out.pb.gz')" })
    local result = support.profsh({ "--sandbox", "save.lua", example }, { cwd = folder })
    equal(result.status, 1)
    contains(result.stderr, "the sandbox does not allow writing out.pb.gz")
    equal(profsh.is_file(folder .. "/out.pb.gz"), false)
    support.output({ "save.lua", example }, { cwd = folder })
    equal(profsh.is_file(folder .. "/out.pb.gz"), true)
  end)
end)

describe("a snapshot", function()
  it("keeps the notes that qualify its numbers", function()
    local path = support.temp_folder() .. "/snapshot.pb.gz"
    support.output({ "export", support.data("misread/seconds.folded"), "-o", path })
    local _, said = support.output({ "top", path })
    support.matches(said, "note: [^\n]*when it was exported: [^\n]*millionths")
  end)
end)
