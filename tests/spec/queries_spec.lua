-- pair, fields as metrics, dates, and the queries of tables, against the naive model.
local naive = require("naive")
local support = require("support")

local equal, contains = support.equal, support.contains

local function each_seed(check)
  for seed = 1, 40 do
    local random = support.generator(seed)
    local events = naive.random_events(random, seed == 1 and 5000 or 120)
    check(naive.build(events), events, random, "seed " .. seed)
  end
end

local function sorted_lines(list, spell)
  local lines = {}
  for index, item in ipairs(list) do
    lines[index] = spell(item)
  end
  table.sort(lines)
  return lines
end

local function perf_text(...)
  local lines = {}
  for index, sample in ipairs({ ... }) do
    lines[index] = ("app %d %s: 1 %s:\n\t10 %s (/a)\n\n"):format(table.unpack(sample))
  end
  return support.temp_file("perf.txt", table.concat(lines))
end

describe("pair", function()
  it("agrees with the naive model, also where an event is in both views", function()
    each_seed(function(_, events, random, label)
      events = table.move(events, 1, 300, 1, {})
      local trace = naive.build(events)
      local key, least, most = random({ "tid", "thread", "bytes" }), random(30), random(20, 50)
      local expected = naive.pair(events, function(event)
        return event.cpu >= least
      end, function(event)
        return event.cpu <= most
      end, key)
      local paired = trace:where("cpu >= " .. least):pair(trace:where("cpu <= " .. most), key)
      local template = "%d %d %s %s %s"
      equal(
        sorted_lines(paired:rows("time", "cpu", "stack", "duration", "end_size"), function(row)
          return template:format(row.time, row.cpu, row.stack, row.duration, row.end_size)
        end),
        sorted_lines(expected, function(event)
          local partner, stack =
            event.partner or {}, event.stack[1] and table.concat(event.stack, ";") or "(no stack)"
          local duration = partner.time and partner.time - event.time
          return template:format(event.time, event.cpu, stack, duration, partner.size)
        end),
        label
      )
    end)
  end)

  it("pairs two kinds by thread, and never across inputs", function()
    local one = perf_text(
      { 1, "1.000", "app:begin", "serve" },
      { 2, "1.001", "app:begin", "serve" },
      { 1, "1.004", "app:end", "reply" }
    )
    local other = perf_text(
      { 2, "1.000", "app:begin", "serve" },
      { 2, "1.010", "app:end", "reply" }
    )
    local trace = profsh.open({ one, other })
    local requests = trace:kind("app:begin"):pair(trace:kind("app:end"))
    equal(requests:rows("duration"):values("duration"), { 4000000, nil, 10000000 })
    equal(requests:metric("duration"):functions()[1].self, 14000000)
    support.raises(function()
      trace:kind("app:begin"):pair(profsh.open(one):kind("app:end"))
    end, "the same inputs")
  end)
end)

describe("a numeric field", function()
  it("is a metric, in which nil counts as 0", function()
    each_seed(function(trace, events, _, label)
      local by_size = {}
      for index, event in ipairs(events) do
        by_size[index] = { stack = event.stack, cpu = event.size or 0 }
      end
      local expected = naive.sum(by_size, function(stack)
        return { [stack[#stack] or "(no stack)"] = true }
      end)
      local view = trace:metric("size")
      equal(naive.column(view:functions(), "name", "self"), expected, label)
      equal(view:where("size == nil"):info().events, trace:where("size == nil"):info().events)
      equal(view:base(trace:thread(1)):total(), view:thread(2, 3):total(), label)
    end)
  end)

  it("is not text", function()
    support.raises(function()
      naive.build({}):metric("thread")
    end, "no metric 'thread'")
  end)
end)

describe("an expression", function()
  local builder = profsh.builder({ fields = { ["http.route"] = "text", ["span-id"] = "number" } })
  for index, route in ipairs({ "/api/users", "/api/cart", "/login", false }) do
    builder:add(
      { "main" },
      { samples = 1 << index, ["http.route"] = route or nil, ["span-id"] = 7 }
    )
  end
  local trace = builder:finish()

  it("matches text against a regex, and takes a name with dots", function()
    equal(trace:where("matches(http.route, '^/api/')"):total(), 2 + 4)
    equal(trace:where("not matches(http.route..'!', '/(?i)CART!$/')"):total(), 2 + 8 + 16)
    support.raises(function()
      trace:where("matches(samples, 'x')")
    end, "cannot take")
  end)

  it("serves group and fields", function()
    local path = support.temp_folder() .. "/x.pb.gz"
    trace:save(path)
    local grouped =
      support.output({ "group", "--key", "http.route", "--key", "span-id", "--format=csv", path })
    contains(grouped, "/login,7,8,1")
    support.matches(
      support.output({ "fields", path }),
      "http.route[^\n]*\n.-\n +8 +26.7%%[^\n]*/login"
    )
  end)
end)

describe("largest", function()
  local function expected_rows(events, count)
    local rows = {}
    for index, event in ipairs(events) do
      if event.size and event.tid ~= 2 then
        table.insert(rows, { size = event.size, time = event.time, index = index })
      end
    end
    table.sort(rows, function(a, b)
      return a.size > b.size or a.size == b.size and a.index < b.index
    end)
    return table.move(rows, 1, count, 1, {})
  end

  it("gives the events with the largest values, and of equal ones the first", function()
    each_seed(function(trace, events, random, label)
      local count = random({ 1, 7, 50, 200 })
      local found, expected =
        trace:where("tid ~= 2"):largest(count, "size", "time"), expected_rows(events, count)
      equal(#found, #expected, label)
      for index, row in ipairs(expected) do
        equal({ found[index].size, found[index].time }, { row.size, row.time }, label)
      end
    end)
  end)

  it("has no rows for no events, and needs a whole number first", function()
    local trace = naive.build({ { stack = { "a" }, cpu = 2, thread = "t" } })
    equal(#trace:where("cpu > 2"):largest(3, "cpu", "stack"), 0)
    for _, column in ipairs({ "thread", "stack", "cpu / 2" }) do
      support.raises(function()
        trace:largest(1, column)
      end, "must be a whole number")
    end
  end)
end)

describe("a table", function()
  it("has where, sum, group, pivot and the first of each group", function()
    each_seed(function(trace, events, _, label)
      local rows = trace:rows("time", "tid", "thread", "cpu", "size", { half = "cpu / 2" })
      local kept, sums, cells, most = 0, {}, {}, {}
      for _, event in ipairs(events) do
        local holds = event.size and event.size > 100 and event.cpu > 20 and event.tid ~= 2
        kept = kept + (holds and event.cpu or 0)
        sums[event.thread] = (sums[event.thread] or 0) + event.cpu
        most[event.tid] = math.max(most[event.tid] or 0, event.cpu)
        local cell = event.thread .. " " .. event.time // 500
        cells[cell] = (cells[cell] or 0) + event.cpu
      end
      equal(rows:where("size > 100B and half > 10 and thread ~= 't2'"):sum("cpu"), kept, label)
      equal(naive.column(rows:group("thread"), "thread", "cpu"), sums, label)
      equal(naive.column(rows:group("tid", { total = "max(cpu)" }), "tid", "total"), most, label)
      equal(naive.column(rows:sort("-cpu"):head(1, "tid"), "tid", "cpu"), most, label)
      local pivoted = {}
      for _, row in ipairs(rows:pivot("thread", "time // 500", "cpu")) do
        pivoted[row.thread .. " 0"], pivoted[row.thread .. " 1"] = row["0"], row["1"]
      end
      equal(pivoted, cells, label)
    end)
  end)

  it("takes booleans, and names its columns when one is misspelt", function()
    local rows = naive.build({ { stack = { "a" }, cpu = 2 }, { stack = {}, cpu = 3 } }):functions()
    equal(rows:where("not unknown and name == 'a'"):sum("self"), 2)
    support.raises(function()
      rows:where("slef > 1")
    end, "did you mean 'self'")
  end)
end)

describe("a wall-clock time", function()
  local path = support.data("jfr/jdk17.jfr.gz")
  -- The first chunk's header has the start, in ns since 1970.
  local start = (">i8"):unpack(support.run({ "gzip", "-dc", path }).stdout, 33)

  local function total(zone, ...)
    return support.output({ "-e", "trace:total()", path, ... }, { env = { TZ = zone } })
  end

  it("chooses the same events as the time since the start", function()
    local seconds = start // 1000000000 + 1
    local expected = total("UTC", "--from", tostring(seconds * 1000000000 + 250000000 - start))
    assert(expected ~= total("UTC") and expected ~= "0\n")
    equal(total("UTC", "--from", os.date("!%Y-%m-%d %H:%M:%S.25", seconds)), expected)
    equal(total("EST5", "--from", os.date("!%H:%M:%S.25", seconds - 5 * 3600)), expected)
    equal(total("EST5", "--from", os.date("!%Y-%m-%dT%H:%M:%S.25+02:00", seconds + 7200)), expected)
  end)

  it("is the field `date`", function()
    local row = profsh.open(path, { strict = false }):rows("date", "time")[1]
    equal(row.date - row.time, start)
  end)

  it("is refused for a trace that does not record its start", function()
    local result =
      support.profsh({ "top", "--to", "12:00", perf_text({ 1, "1.0", "cycles", "f" }) })
    equal(result.status, 1)
    contains(result.stderr, "does not record when it began")
  end)
end)

describe("the scripts", function()
  local events = perf_text(
    { 1, "1.0", "cycles", "read_a" },
    { 1, "1.1", "cycles", "read_b" },
    { 1, "1.2", "page-faults", "read_b" },
    { 1, "1.3", "page-faults", "touch" }
  )

  it("show another event beside the first in top", function()
    local shown = support.output({ "top", "--also", "page-faults", "--format", "json", events })
    local rows = profsh.json.decode(shown).rows
    equal(naive.column(rows, "name", "self"), { read_a = 1, read_b = 1 })
    equal(naive.column(rows, "name", "page-faults_self"), { read_b = 1, touch = 1 })
  end)

  it("show each match by itself in callers, with its own cost", function()
    local shown = support.output({ "callers", "/^read/", events })
    support.matches(shown, "^Cost of /^read/.-read_a.-Callers of read_a.-Callers of read_b")
  end)

  it("print no notes under --quiet", function()
    contains(select(2, support.output({ "top", events })), "note:")
    equal(select(2, support.output({ "top", "--quiet", events })), "")
  end)

  it("print a stack with one frame on a line, innermost first", function()
    local path = support.temp_file("x.folded", "main;serve;parse 3\n")
    local shown = support.output({ "-e", "trace:stacks()", path })
    support.matches(shown, " parse\n +serve\n +main\n$")
  end)

  it("keep the program's frames in a hottest path that is too long", function()
    local stack = "main;own.Early.run;" .. ("java.util.Stream.next;"):rep(30) .. "own.Late.run 1\n"
    local shown = support.output({ "report", support.temp_file("x.folded", stack) })
    support.matches(shown, "Hottest path, 16 of its 33 calls.- main\n[^\n]* own.Early.run\n")
  end)
end)

describe("a regex", function()
  it("looks past the return type of a C++ template", function()
    local builder = profsh.builder()
    builder:add({ "void std::sort<int*>(int*, int*)" }, 1)
    builder:add({ "std::vector<int, std::allocator<int> > mine::load<int>(int)" }, 2)
    local trace = builder:finish()
    equal({ trace:include("/^std::/"):total(), trace:include("/^mine::/"):total() }, { 1, 2 })
    equal(trace:include("/^void std::/"):total(), 1)
  end)
end)

describe("the script callers, for a regex with many matches", function()
  it("gives the tables that each function has by itself", function()
    for _, name in ipairs({ "perf/mill.perf.txt.gz", "art/gen-v5.trace.gz", "pstats/oven.prof" }) do
      local trace = require("costs").open(support.data(name))
      local shown = profsh.tables("callers", trace, "/./")
      local functions = shown[#shown]
      assert(#functions > 10, name)
      for index, row in ipairs(functions) do
        for offset, expected in ipairs({ trace:callers(row), trace:callees(row) }) do
          local actual = shown[2 * (index - 1) + offset]
          support.equal({ table.unpack(actual) }, { table.unpack(expected) }, row.name)
        end
      end
    end
  end)
end)
