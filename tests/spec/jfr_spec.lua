-- Java Flight Recorder files, against the JDK's own `jfr` tool.
local support = require("support")

local equal, contains = support.equal, support.contains

local SAMPLE = support.data("jfr/jdk17.jfr.gz")

local function open(path, options)
  local trace
  support.messages(function()
    trace = profsh.open(path, options)
  end)
  return trace
end

local function record(folder, options, ...)
  local start = "-XX:StartFlightRecording=filename=run.jfr," .. options
  local run = support.run(
    { "java", "-Xmx96m", start, ... },
    { cwd = folder, env = { KEY = "s3cret" } }
  )
  assert(run.status == 0, run.stdout .. run.stderr)
  return folder .. "/run.jfr"
end

local function compiled(name, source)
  support.need("javac")
  local folder = support.temp_folder({ [name .. ".java"] = source })
  equal(support.run({ "javac", "-d", ".", name .. ".java" }, { cwd = folder }).stderr, "")
  return folder
end

--- Nanoseconds, from the tool's "PT0.012S".
local function nanoseconds(text)
  local seconds, fraction = text:match("^PT(%d+)%.?(%d*)S$")
  return tonumber(seconds) * 1000000000 + tonumber((fraction .. "000000000"):sub(1, 9))
end

describe("a recording that the JDK has just made", function()
  local folder = compiled("Harbor", support.read(support.data("jfr/Harbor.java")))
  local settings = "settings=" .. support.data("jfr/harbor.jfc")
  local path = record(folder, settings, "demo.Harbor", "2", "rotate")
  local trace = open(path)
  local printed = support.run({ "jfr", "print", "--json", "--stack-depth", "1", path }).stdout
  local by_type = {}
  for _, event in ipairs(profsh.json.decode(printed).recording.events) do
    by_type[event.type] = by_type[event.type] or {}
    table.insert(by_type[event.type], event.values)
  end

  --- The tool's sums of `amount` by `key`, over the events of these types.
  local function sums(types, key, amount)
    local found = {}
    for name in types:gmatch("%S+") do
      for _, event in ipairs(by_type[name] or {}) do
        found[key(event)] = (found[key(event)] or 0) + amount(event)
      end
    end
    assert(next(found), "the recording has no " .. types)
    return found
  end

  local function ours(kind, metric, key)
    local found = {}
    for _, row in ipairs(trace:kind(kind):metric(metric):group({ key = key })) do
      found[row.key or ""] = row.total
    end
    return found
  end

  local function one()
    return 1
  end

  local function duration(event)
    return nanoseconds(event.duration)
  end

  it("has the tool's samples in each thread and method", function()
    local expected = sums("jdk.ExecutionSample", function(event)
      return event.sampledThread.javaName
    end, one)
    equal(ours("clock", "samples", "thread"), expected)
    local in_harbor = sums("jdk.ExecutionSample", function(event)
      local method = event.stackTrace.frames[1].method
      return method.type.name .. "." .. method.name
    end, one)
    equal(ours("clock", "samples", "leaf()")["demo.Harbor.haul"], in_harbor["demo/Harbor.haul"])
  end)

  it("has its contention, bytes read and pauses", function()
    local waits = sums("jdk.JavaMonitorEnter", function(event)
      return event.monitorClass.name
    end, duration)
    equal(ours("locks", "wait", "lock")["demo.Harbor$Crane"], waits["demo/Harbor$Crane"])
    local read = sums("jdk.FileRead", function(event)
      return event.path or ""
    end, function(event)
      return event.bytesRead
    end)
    equal(ours("io", "read_bytes", "file")["manifest.txt"], read["manifest.txt"])
    local pauses = sums("jdk.GCPhasePause", function(event)
      return event.gcId
    end, duration)
    equal(ours("gc", "gc_time", "gcId"), pauses)
  end)

  it("has the fields of the program's own events", function()
    for _, field in ipairs({ "port", "balance", "deck", "load", "grade" }) do
      local expected = sums("demo.Shipment", function(event)
        return type(event[field]) == "userdata" and "" or event[field] -- JSON's null
      end, one)
      equal(ours("demo.Shipment", "event_count", field), expected, field)
    end
  end)

  it("gives gc the pauses by cause", function()
    local causes = {}
    for _, collection in ipairs(by_type["jdk.GarbageCollection"]) do
      causes[collection.gcId] = collection.cause
    end
    local expected = sums("jdk.GCPhasePause", function(event)
      return causes[event.gcId] or "(not recorded)"
    end, duration)
    local found, shown = {}, support.output({ "gc", "--format", "json", path })
    for _, row in ipairs(profsh.json.decode(shown:match("\n([^\n]+)")).rows) do
      found[row.cause] = (found[row.cause] or 0) + row.total
    end
    equal(found, expected)
    assert(found["System.gc()"] > 0)
  end)
end)

describe("a recording with a flood of events, and with the default settings", function()
  local folder = compiled(
    "Tick",
    [[
public class Tick extends jdk.jfr.Event {
  int number;
  static void tick(int number) { Tick tick = new Tick(); tick.number = number; tick.commit(); }
  public static void main(String[] arguments) throws Exception {
    for (int i = 0; i < 100000; i++) tick(i);
    Thread late = new Thread(() -> tick(-1), "late");
    late.start();
    late.join();
  }
}]]
  )
  local path = record(folder, "settings=default", "-Dpassword=s3cret", "Tick")

  it("reads those events when a query needs them", function()
    local function ticks()
      return open(path):kind("Tick")
    end
    equal(ticks():total(), 100001)
    equal(ticks():where("number >= 99990"):total(), 10)
    equal(ticks():thread("late"):total(), 1)
    equal(ticks():include("Tick.lambda$main$0"):total(), 1)
    contains(support.output({ "report", path }), "100,001  Tick")
  end)

  it("keeps the environment and the properties out of all output unless asked", function()
    for _, words in ipairs({
      { "report" },
      { "report", "--format", "html" },
      { "info", "--format", "json" },
      { "events", "--metric", "event_count", "--limit", "0" },
      { "export", "--as", "pprof" },
    }) do
      table.insert(words, path)
      local shown = support.run({ "gzip", "-dcf" }, { input = support.output(words) }).stdout
      assert(not shown:find("s3cret", 1, true), table.concat(words, " "))
    end
    local asked = { "events", "--event", "jdk.InitialEnvironmentVariable", "--limit", "0", path }
    contains(support.output(asked), "s3cret")
    local kinds_in_page = require("pictured").kinds_in_page
    support.lacks(kinds_in_page(path), "jdk.Initial")
    contains(kinds_in_page(path, "--event", asked[3]), asked[3])
  end)
end)

describe("a damaged recording", function()
  local whole = support.run({ "gzip", "-dc", SAMPLE }).stdout
  local first_size = (">I8"):unpack(whole, 9)
  local first, second = whole:sub(1, first_size), whole:sub(first_size + 1)

  local function samples_in(...)
    local shown, said = support.output({ "-e", "trace:total()", ... })
    return tonumber(shown), said
  end

  local function file(bytes)
    return support.temp_file("x.jfr", bytes)
  end

  local function patched(bytes, offset, new)
    return bytes:sub(1, offset) .. new .. bytes:sub(offset + #new + 1)
  end

  local in_first, in_second = samples_in(file(first)), samples_in(file(second))

  it("keeps its whole chunks, and says where the damage is", function()
    assert(in_first > 0 and in_second > 0)
    local metadata = (">I8"):unpack(second, 25)
    for _, rest in ipairs({
      second:sub(1, #second // 2),
      second:sub(1, 20),
      ("junk"):rep(40),
      patched(second, metadata, ("\255"):rep(30)),
    }) do
      local total, said = samples_in(file(first .. rest))
      equal(total, in_first)
      support.matches(said, "warning: [^\n]*offset " .. first_size)
    end
  end)

  it("is read up to the last flush if it is unfinished", function()
    local total, said = samples_in(file(first .. patched(second, 64, "\1") .. "unflushed"))
    equal(total, in_first + in_second)
    contains(said, "still writing")
  end)

  it("is refused if nothing is left, or if it is of Oracle's old format", function()
    for bytes, words in pairs({
      [first:sub(1, 5000)] = "cut short",
      [patched(first, 4, "\0\0\0\9")] = "Oracle",
    }) do
      local result = support.profsh({ "top", file(bytes) })
      equal(result.status, 1)
      contains(result.stderr, words)
    end
  end)

  it("may be a repository, whose chunks are in order of time", function()
    local folder = support.temp_folder({
      ["2026_01_01_00_00_09.jfr"] = first,
      ["2026_01_01_00_00_01.jfr"] = second,
      ["2026_01_01_00_00_11.jfr"] = "",
      ["2026_01_01_00_00_11.part"] = "",
    })
    local total, said = samples_in("--section", "0", folder)
    equal(total, in_first)
    contains(said, "00_00_11.jfr")
  end)

  it("gives the same report with any number of workers", function()
    local report = support.output({ "report", "--jobs", "1", SAMPLE })
    equal(support.output({ "report", "--jobs", "3", SAMPLE }), report)
  end)
end)

describe("a made chunk", function()
  local jfr_writer = require("jfr_writer")
  local types =
    jfr_writer.jdk_types("shop.Order" .. jfr_writer.LASTING .. " item:java.lang.String count:int")
  local constants = {
    { "java.lang.Class", 1, "shop/Cart" },
    { "java.lang.Thread", 1, "clerk", 77 },
    { "jdk.types.Method", 1, 1, "main", "()V" },
    { "jdk.types.Method", 2, 1, "add", "(I)V" },
    { "jdk.types.StackTrace", 1, 0, 1, { 1, 5 } },
    { "jdk.types.StackTrace", 2, 0, 2, { 2, 9 }, { 1, 6 } },
  }
  local events = {
    { "jdk.ExecutionSample", 10, 1, 1 },
    { "jdk.ExecutionSample", 20, 1, 2 },
    { "jdk.ExecutionSample", 30, 1, 2 },
    { "jdk.JavaMonitorEnter", 40, 1, 2, 700, 1, 4096 },
    { "jdk.SocketRead", 50, 1, 1, 900, "depot", 80, 512 },
    { "profiler.Malloc", 60, 1, 2, 8192, 24 },
    { "profiler.Malloc", 70, 1, 2, 8256, 40 },
    { "profiler.Free", 80, 1, 1, 8192 },
    { "shop.Order", 90, 1, 2, 300, "tea", 3 },
  }

  it("has the events that were written", function()
    local bytes = jfr_writer.chunk(types, constants, events)
    local trace = open(support.temp_file("x.jfr", bytes:rep(2)), { strict = true })
    equal(
      require("costs").by_name(trace:thread("clerk")),
      { ["shop.Cart.main"] = { 2, 6 }, ["shop.Cart.add"] = { 4, 4 } }
    )
    for metric, total in pairs({ wait = 1400, read_bytes = 1024, alloc_bytes = 128 }) do
      equal(trace:metric(metric):total(), total, metric)
    end
    equal(trace:kind("shop.Order"):where("item == 'tea'"):metric("count"):total(), 6)
  end)

  it("is refused if the calls of malloc have a size only in a later chunk", function()
    local chunk = jfr_writer.chunk
    local sizeless = table.move(types, 1, 7, 1, {})
    table.insert(sizeless, "profiler.Malloc" .. jfr_writer.START .. " address:long")
    local bytes = chunk(sizeless, constants, { { "profiler.Malloc", 5, 1, 2, 4096 } })
      .. chunk(types, constants, events)
    local is_open, message = pcall(profsh.open, support.temp_file("x.jfr", bytes), { jobs = 1 })
    equal(is_open, false)
    contains(tostring(message), "its malloc events lack a size")
  end)

  it("is annotated from the file that is named after the class", function()
    local folder = support.temp_folder({
      ["x.jfr"] = jfr_writer.chunk(types, constants, events),
      ["src/shop/Cart.java"] = ("\n"):rep(8) .. "items.add(item);\n",
    })
    local words = { "annotate", "shop.Cart.add", "x.jfr", "--source-dir=src", "--format=json" }
    local rows = profsh.json.decode((support.output(words, { cwd = folder }))).rows
    equal({ rows[#rows].line, rows[#rows].self, rows[#rows].source }, { 9, 2, "items.add(item);" })
  end)
end)
