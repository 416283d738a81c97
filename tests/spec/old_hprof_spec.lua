-- The script hprof, against the agent's own tables.
local support = require("support")

local equal = support.equal

--- Each row's share, counts, trace and name, sorted: the agent orders ties at random.
local function rows_of(text)
  local rows = {}
  for share, rest in text:gmatch("\n +%d+ +([%d.]+)%% +[%d.]+%% +([^\n]+)") do
    table.insert(rows, share .. " " .. rest:gsub(" +", " "))
  end
  table.sort(rows)
  return rows
end

local function traces_of(text)
  local traces = {}
  for number, frames in text:gsub("\n\t", "\t"):gmatch("\nTRACE (%d+):([^\n]*)") do
    traces[number] = frames:gsub("Native method", "Unknown line")
  end
  return traces
end

describe("hprof", function()
  it("rewrites the agent's monitors, whose rounded shares add up to 100.01%", function()
    local path = support.corpus("hprof/jdk8-monitor-time.hprof.txt")
    local ours, theirs =
      rows_of(support.output({ "hprof", "cutoff=0", path })), rows_of(support.read(path))
    equal({ #ours, #theirs }, { 6, 6 })
    for index, row in ipairs(theirs) do
      equal(ours[index]:match(" .*"), row:match(" .*"))
      support.near(tonumber(ours[index]:match("%S+")), tonumber(row:match("%S+")), 0.0101)
    end
  end)

  it("rewrites the agent's samples, times and sites", function()
    for _, name in ipairs({ "samples-threads", "samples-default", "times" }) do
      local path = support.corpus(("hprof/jdk8-%s.hprof.txt"):format(name))
      local ours, theirs = support.output({ "hprof", "cutoff=0", path }), support.read(path)
      assert(#rows_of(theirs) > 2, name)
      equal(rows_of(ours), rows_of(theirs), name)
      local recorded = traces_of(theirs)
      for number, frames in pairs(traces_of(ours)) do
        equal(frames, recorded[number], name)
      end
    end
    local path = support.corpus("hprof/jdk8-sites.hprof.txt.gz")
    local theirs = support.run({ "gzip", "-dc", path }).stdout
    equal(rows_of(support.output({ "hprof", "--cutoff", "0", path })), rows_of(theirs))
  end)

  local folded = support.temp_file("t.folded", "a;b;c 60\nx;b;c 30\na;d 9\ne 1\n")

  it("ranks any trace, by depth and cutoff", function()
    equal(#rows_of(support.output({ "hprof", folded })), 4)
    local text = support.output({ "hprof", "cpu=samples,depth=2,cutoff=0.05", folded })
    support.contains(text, "CPU SAMPLES BEGIN (total = 100)")
    equal(rows_of(text), { "9.00 9 300002 d", "90.00 90 300001 c" })
  end)

  it("tells lines and threads apart on request", function()
    local path = support.corpus("hprof/jdk8-samples-threads.hprof.txt")
    local text = support.output({ "hprof", "depth=1,lineno=n,thread=n", path })
    equal(select(2, text:gsub(" demo.Work.burn\n", "")), 1)
    support.lacks(text, "thread=")
  end)

  it("writes a file that opens with the same total", function()
    local written = support.temp_file("t.txt", (support.output({ "hprof", folded })))
    equal(support.output({ "-e", "trace:total()", written }), "100\n")
  end)

  it("takes wall time where there is no CPU time", function()
    local trace = require("art_writer").classic(2, { { 1, 0, 1, 0 }, { 1, 1, 1, 7000 } })
    local text = support.output({ "hprof", "cpu=times", support.temp_file("wall.trace", trace) })
    support.contains(text, "CPU TIME (ms) BEGIN (total = 7)")
  end)

  it("says what the trace lacks", function()
    support.contains(support.profsh({ "hprof", "heap=sites", folded }).stderr, "needs live_bytes")
    equal(support.profsh({ "hprof", "cpu=old", folded }).status, 2)
  end)
end)
