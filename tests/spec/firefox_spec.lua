-- The Firefox Profiler's JSON.
local costs = require("costs")
local profsh = require("profsh")
local support = require("support")

local equal, contains = support.equal, support.contains
local RAW, SAMPLY = support.data("firefox/made-raw.json"), support.data("firefox/samply.json.gz")
local SYMBOLS = { symbols = { support.data("perf/bin") } }

local function open(profile, options)
  return costs.open(support.temp_file("p.json", profsh.json.encode(profile)), options)
end

describe("a raw Firefox profile", function()
  it("has the samples of every process on one clock", function()
    equal(costs.events(costs.open(RAW), "stack", "pid", "time", "wall", "cpu", "category"), {
      { "(root);get price;[libgone.so]", 7, 0, 2000000, 500, "JavaScript" },
      { "(root);paint", 7, 2000000, 2000000, 700, "Other" },
      { "", 7, 4000000, 2000000, 0, false },
      { "(root);(root scope) https://shop.test/b.js", 7, 6000000, 2000000, 0, "Other" },
      { "[unknown]", 8, 11000000, 1000000, 0, false },
    })
  end)

  it("has files, lines and modules in its locations", function()
    local places = costs.stacks(costs.open(RAW):include("get price", "paint"), function(frame)
      return ("%s|%s|%s"):format(frame.module, frame.file, frame.line)
    end)
    equal(places, {
      ["nil|nil|nil;nil|https://shop.test:8000/a.js|12;libgone.so|nil|nil"] = 1,
      ["nil|nil|nil;libxul.so|nil|nil"] = 1,
    })
  end)

  it("pairs markers, latest first", function()
    equal(costs.events(costs.open(RAW):metric("marker_time"), "stack", "time", "duration"), {
      { "Reflow", 0, 1500000 },
      { "Reflow", 2000000, 4000000 },
      { "Reflow", 3000000, 1000000 },
      { "(root)", 5000000, 0 },
    })
  end)

  it("is found inside the wrapper of the old developer tools", function()
    local text = ('{"markers":["%s"],"profile":%s}'):format(("x"):rep(400000), support.read(RAW))
    equal(costs.open(support.temp_file("p", text)):total(), 5)
  end)

  it("is refused if it is cut or too old, and gets a warning if it is too new", function()
    local text = support.read(RAW)
    for reason, changed in pairs({
      ["cut short"] = text:sub(1, -9),
      ["too old"] = text:gsub('"version":34', '"version":4'),
      ["not an earlier stack"] = text:gsub("%[0,1%],%[1,2%]", "[2,1],[1,2]"),
      ["not in the table of stacks"] = text:gsub("%[%[2,10,", "[[5,10,"),
      ["not in the table of frames"] = text:gsub("%[0,4%]%]", "[0,5]]"),
      ["not in the table of strings"] = text:gsub("%[3%],%[4%]%]", "[3],[6]]"),
    }) do
      support.raises(function()
        costs.open(support.temp_file("p", changed))
      end, reason)
    end
    local newer = support.temp_file("p", (text:gsub('"version":34', '"version":99')))
    contains(select(2, costs.open(newer)), "newer than profsh knows")
  end)
end)

describe("a processed Firefox profile", function()
  local function own_code(trace)
    local found = {}
    for _, row in ipairs(trace:metric("samples"):functions()) do
      if row.module == "mill" then
        found[row.name] = { row.self, row.total }
      end
    end
    return found
  end

  it("from samply has the names and counts of the recording that it was made from", function()
    local expected = own_code(costs.open(support.data("perf/fp.data.gz"), SYMBOLS))
    assert(expected.main[2] > 10)
    equal(own_code(costs.open(SAMPLY, SYMBOLS)), expected)
  end)

  it("tells a library's build by Breakpad's id if it has no other", function()
    local text = costs.unpacked("firefox/samply.json.gz"):gsub('"codeId":"%x+"', '"codeId":null')
    assert(costs.by_name((costs.open(support.temp_file("p", text), SYMBOLS))).main)
    local other = text:gsub('"breakpadId":"%x%x%x%x', '"breakpadId":"0000')
    equal(costs.by_name((costs.open(support.temp_file("p", other), SYMBOLS))).main, nil)
  end)

  local function shared_layout(samples)
    return {
      meta = { preprocessedProfileVersion = 75, interval = 2, startTime = 0 },
      libs = { { name = "shop" } },
      threads = { { name = "main", tid = "9.1", pid = "9", samples = samples } },
      shared = {
        stringArray = { "outer", "inner", "shop.c" },
        sources = { filename = { 2 } },
        stackTable = { frame = { 0, 1 }, prefixOffset = { 0, 1 } },
        frameTable = { func = { 0, 1 }, lib = { 0, 0 }, line = { 5, 7 }, flags = { 2, 17 } },
        funcTable = { name = { 0, 1 }, resource = { 0, 0 }, source = { 0, 0 }, flags = { 0, 8 } },
      },
    }
  end

  it("may share its tables, and mark their cells with flags", function()
    local trace =
      open(shared_layout({ stack = { 1, 0 }, timeDeltas = { 1, 2.5 }, weight = { 3, 1 } }))
    equal(
      costs.events(trace, "stack", "tid", "time", "samples", "wall"),
      { { "outer;inner", 9, 0, 3, 6000000 }, { "outer", 9, 2500000, 1, 2000000 } }
    )
    local places = costs.stacks(trace, function(frame)
      return ("%s|%s|%s"):format(frame.module, frame.file, frame.line)
    end)
    equal(places, { ["shop|nil|nil"] = 1, ["shop|nil|nil;nil|shop.c|7"] = 3 })
    equal(costs.stacks(trace:inlines(false)), { outer = 4 })
  end)

  it("may weigh its samples in time or in bytes", function()
    for type, expected in pairs({ ["tracing-ms"] = { "wall", 8000000 }, bytes = { "bytes", 8 } }) do
      local trace =
        open(shared_layout({ stack = { 0 }, time = { 0 }, weight = { 8 }, weightType = type }))
      equal({ trace:info().metric, trace:total() }, expected)
    end
  end)

  it("may hold allocations, and skips a marker that has no time", function()
    local profile = shared_layout({ stack = { 0 }, time = { 0 } })
    local thread = profile.threads[1]
    thread.nativeAllocations = { stack = { 1, 1, 0 }, time = { 1, 2, 3 }, weight = { 64, -64, 8 } }
    thread.markers = { name = { 0, 1 }, phase = { 0, 0 }, startTime = { 1 } }
    local trace, said = open(profile)
    equal(trace:info().kind, "clock")
    equal(costs.stacks(trace:metric("alloc_bytes")), { ["outer;inner"] = 64, outer = 8 })
    equal(trace:metric("marker_count"):total(), 1)
    contains(said, "has no time; 1 such skipped")
  end)

  it("gives the same events for any number of jobs", function()
    local profile = profsh.json.decode(support.read(RAW))
    local thread = profile.threads[1]
    thread.padding = ("x"):rep(300000)
    profile.threads = { thread, profile.processes[1].threads[1], thread, thread }
    local function events(jobs)
      local trace = open(profile, { jobs = jobs })
      return { costs.events(trace, "stack", "time", "cpu"), trace:metric("marker_time"):total() }
    end
    equal(events(3), events(1))
  end)
end)
