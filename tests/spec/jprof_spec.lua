local costs = require("costs")
local support = require("support")

local equal, contains = support.equal, support.contains

describe("a recorded jprof log", function()
  local shapes, traps = support.data("jprof/shapes/"), support.data("jprof/traps/")

  it("finds where a position-independent program lay, and demangles its names", function()
    local trace = costs.open(shapes .. "jprof-log.gz", { exe = shapes .. "shapes" })
    equal({ trace:info().kind, trace:info().metric }, { "clock", "samples" })
    costs.expect(
      trace,
      925,
      { ["geo::Disc::area() const"] = { 123, 123 }, ["geo::scale(int)"] = { 101, 101 } }
    )
  end)

  it("is not misled by labels, one-letter names or a call that ends a function", function()
    local trace = costs.open(traps .. "jprof-log.gz", { exe = traps .. "mill" })
    costs.expect(trace, 607, { asm_loop = { 109, 109 }, d = { 40, 114 }, run_traps = { 30, 508 } })
    local all = costs.by_name(trace)
    equal({ all.ends_in_call[2], all.never_called }, { 120 })
  end)

  it("asks for --exe, and takes no names from another program", function()
    local unnamed, note = costs.open(shapes .. "jprof-log.gz")
    equal(unnamed:total(), 925)
    contains(note, "pass --exe")
    for log, exe in pairs({
      [shapes] = support.data("perf/bin/mill"),
      [traps] = support.data("perf/bin/mill-nopie"),
    }) do
      local trace, said = costs.open(log .. "jprof-log.gz", { exe = exe })
      equal(costs.by_name(trace, { main = true, blend = true, descend = true }), {})
      contains(said, "build")
    end
    support.raises(function()
      costs.open(shapes .. "jprof-log.gz", { exe = shapes .. "absent" })
    end, "--exe")
  end)

  it("gives the same events with any number of workers", function()
    local folder = support.temp_folder({
      ["jprof-log"] = costs.unpacked("jprof/shapes/jprof-log.gz"):rep(4),
      ["jprof-map"] = support.read(shapes .. "jprof-map"),
    })
    local function events(jobs)
      local trace = costs.open(folder .. "/jprof-log", { exe = shapes .. "shapes", jobs = jobs })
      equal(trace:section("1-2"):total(), 2 * 925)
      return costs.events(trace, "time", "section", "tid", "stack")
    end
    equal(events(4), events(1))
  end)
end)

describe("a jprof log", function()
  --- A record lists its addresses, and may set time, tid and opens.
  local function encode(generation, word_size, records)
    local word, parts = "I" .. word_size, {}
    for index, record in ipairs(records) do
      local tid = record.tid or 77
      parts[index] = string.pack("<" .. word:rep(2), record.time or 0, #record)
        .. ({
          "",
          string.pack("<" .. word, tid),
          string.pack("<I4I4", record.opens and 1 or 0, tid),
        })[generation]
        .. string.pack("<" .. word:rep(#record), table.unpack(record))
    end
    return table.concat(parts)
  end

  local function open(log)
    return costs.open(
      support.temp_folder({ ["jprof-log"] = log, ["jprof-map"] = "" }) .. "/jprof-log"
    )
  end

  local function address(frame)
    return ("%x"):format(frame.address)
  end

  it("is read in all six layouts, without its doubled leaf", function()
    for generation = 1, 3 do
      for _, word_size in ipairs({ 4, 8 }) do
        local trace = open(encode(generation, word_size, {
          { 0x8048100, 0x8048100, 0x8048201, time = 5 },
          { 0x8048110, 0x8048110, 0x8048301, 0x8048201, time = 7, tid = 78, opens = true },
        }))
        local label = ("generation %d, %d-bit"):format(generation, 8 * word_size)
        equal(trace:info().facts[1].value, label)
        equal(
          costs.stacks(trace, address),
          { ["8048200;8048100"] = 1, ["8048200;8048300;8048110"] = 1 },
          label
        )
        equal(
          costs.events(trace, "time", "section"),
          { { 0, 0 }, { 2000000, generation // 3 } },
          label
        )
        equal(trace:has("tid") and trace:thread(78):total(), generation > 1 and 1, label)
      end
    end
  end)

  it("keeps every stack as it was recorded, however they overlap", function()
    local random, records, expected = support.generator(1), {}, {}
    for index = 1, 3000 do
      local record, spelled = { 0x9000 + random(3) }, {}
      for depth = 2, random(14) do
        record[depth] = 0x9000 + (random(12) == 1 and 5 or 3 + depth % 2)
      end
      for depth, value in ipairs(record) do
        table.insert(spelled, 1, ("%x"):format(depth > 1 and value - 1 or value))
      end
      local stack = table.concat(spelled, ";")
      records[index], expected[stack] = record, (expected[stack] or 0) + 1
    end
    equal(costs.stacks(open(encode(3, 4, records)), address), expected)
    equal(costs.stacks(open(encode(3, 8, records)), address), expected)
  end)

  it("drops the frame of a signal, and takes the interrupted address as it is", function()
    local program = support.read(support.data("perf/bin/mill-nopie"))
    local stub, offset = "\x48\xc7\xc0\x0f\0\0\0\x0f\x05", 0x1100
    local exe =
      support.temp_file("mill", program:sub(1, offset) .. stub .. program:sub(offset + #stub + 1))
    local log = encode(
      3,
      8,
      { { 0x10, 0x21, 0x31 }, { 0x10, 0x400000 + offset, 0x21, 0x31 }, { 0x11, 0x21, 0x31 } }
    )
    local trace = costs.open(support.temp_file("jprof-log", log), { exe = exe })
    equal(costs.stacks(trace, address), { ["30;20;10"] = 1, ["30;21;10"] = 1, ["30;20;11"] = 1 })
  end)

  it("is read up to a cut or damaged record", function()
    local good = encode(3, 8, { { 0x10, 0x21 }, { 0x10, 0x21 } })
    for _, tail in ipairs({ good:sub(1, 30), ("\255"):rep(99) }) do
      local trace, said = open(good .. tail)
      equal(trace:total(), 2)
      contains(said, "offset 80: record 3 is cut short or damaged")
    end
  end)

  it("may be empty", function()
    equal(open(""):total(), 0)
  end)
end)
