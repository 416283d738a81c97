-- Android method traces, written here, so that every number is known by construction.
local costs = require("costs")
local support = require("support")
local writer = require("art_writer")

local equal, contains = support.equal, support.contains
local ENTER, EXIT = 0, 1

local function open(bytes, options)
  return costs.open(support.temp_file("t.trace", bytes), options)
end

local function stacks(trace, metric)
  local totals = {}
  for _, row in ipairs(trace:metric(metric):stacks()) do
    local stack = costs.spell(row.stack):gsub("^%(no stack%)$", "")
    totals[stack] = row.total ~= 0 and row.total or nil
  end
  return totals
end

local function column(sums, index)
  local totals = {}
  for stack, values in pairs(sums) do
    totals[stack] = values[index] ~= 0 and values[index] or nil
  end
  return totals
end

--- Microseconds of wall time by stack, for one thread's {op, method, wall}.
local function replayed(steps)
  local records, totals = {}, {}
  for index, step in ipairs(steps) do
    records[index] = { 1, step[1], step[2], step[3] }
  end
  local trace, said = open(writer.classic(2, records))
  for stack, total in pairs(stacks(trace, "wall")) do
    totals[stack:gsub("app%.Part%.", "")] = total // 1000
  end
  return totals, said, trace
end

describe("a method trace", function()
  local records, sums = writer.random_records(support.generator(1), 600)

  it("gives the same numbers in every layout", function()
    for name, bytes in pairs({
      v1 = writer.classic(1, records),
      v2 = writer.classic(2, records),
      dual_v3 = writer.classic(3, records),
      streaming = writer.streaming(2, records),
      dual_streaming = writer.streaming(3, records),
      v4 = writer.packets(4, records),
      dual_v5 = writer.packets(5, records),
      time_first = writer.packets(4, records, true),
      dual_time_first = writer.packets(5, records, true),
    }) do
      local trace, said = open(bytes)
      equal(said, "", name)
      equal(stacks(trace, "wall"), column(sums, 1), name)
      equal(stacks(trace, "calls"), column(sums, 3), name)
      equal(trace:info().metric, name:find("dual") and "cpu" or "wall", name)
      equal(name:find("dual") and stacks(trace, "cpu"), name:find("dual") and column(sums, 2), name)
      equal(trace:group("tid", "thread"):sort("tid")[2].thread, "pool #1", name)
    end
  end)

  it("has CPU time in ns where the ticks' frequency is 1, with or without a summary", function()
    local events = "\0\4" .. "\xc1\x9a\x0c" -- m1 is entered at 0 and left at 50,000 ns
    local bytes = ("<c4I2I8I8I8I2"):pack("SLOW", 4, 0, 1 << 40, 1, 0)
      .. ("<BI4I3s4"):pack(2, 1, 2, events)
    for _, summary in ipairs({ "", ("<Bs2"):pack(3, "*version\n4\nclock=thread-cpu\n*end\n") }) do
      equal(costs.events(open(bytes .. summary), "time", "cpu"), { { 0, 50000 } })
    end
  end)

  it("names a thread whose id has more bits than a record holds", function()
    local bytes = writer.classic(3, { { 4464, ENTER, 1, 0, 0 } }):gsub("\n1\tmain", "\n70000\tmain")
    equal(costs.events(open(bytes), "tid", "thread"), { { 4464, "main" } })
  end)

  it("gives the same events with any number of workers", function()
    local many, all = writer.random_records(support.generator(2), 40000)
    for _, bytes in ipairs({
      writer.classic(3, many),
      writer.streaming(3, many),
      writer.packets(5, many),
    }) do
      local path = support.temp_file("t.trace", bytes)
      local function events(jobs)
        return support.output({
          "events",
          "--format",
          "csv",
          "--limit",
          "0",
          "--to",
          "9ms",
          "--jobs",
          jobs,
          path,
        })
      end
      equal(events("3") == events("1"), true)
      equal(stacks(costs.open(path, { jobs = 3 }), "cpu"), column(all, 2))
    end
  end)

  it("is found from either half of a split pair, and once in their folder", function()
    local key, data = writer.halves(3, records)
    local folder = support.temp_folder({ ["a.key"] = key, ["a.data"] = data })
    for _, path in ipairs({ folder .. "/a.key", folder .. "/a.data", folder }) do
      equal(stacks(costs.open(path), "wall"), column(sums, 1), path)
    end
  end)

  it("keeps its records on request", function()
    local trace =
      open(writer.classic(3, { { 2, ENTER, 1, 7, 3 }, { 2, 2, 1, 9, 4 } }), { records = true })
    equal(costs.events(trace:kind("records"), "tid", "op", "time", "cpu_time", "stack"), {
      { 2, "enter", 7000, 3000, "app.Part.m1" },
      { 2, "unroll", 9000, 4000, "app.Part.m1" },
    })
  end)
end)

describe("replaying", function()
  it("puts a method that was already running beneath all that came before", function()
    local totals, said, trace = replayed({
      { ENTER, 1, 10 },
      { EXIT, 1, 12 },
      { EXIT, 2, 15 },
      { EXIT, 3, 19 },
      { ENTER, 1, 24 },
    })
    equal({ totals, said }, { { ["m3;m2;m1"] = 2, ["m3;m2"] = 3, m3 = 4, [""] = 5 }, "" })
    equal(trace:metric("calls"):total(), 4)
  end)

  it("pops through a lost exit, ignores a stray one, and warns", function()
    local totals, said = replayed({
      { ENTER, 1, 0 },
      { ENTER, 2, 1 },
      { EXIT, 4, 3 },
      { EXIT, 1, 7 },
      { ENTER, 3, 15 },
    })
    equal(totals, { m1 = 1, ["m1;m2"] = 6, [""] = 8 })
    support.matches(said, "offset %d+: an exit is not from the innermost method.*%(2 in all%)")
  end)

  it("keeps single calls whole across a stray exit at the greatest depth", function()
    local steps, lengths = {}, {}
    for depth = 1, 20 do
      steps[depth], lengths[depth] = { ENTER, 1, depth }, (40 - depth) * 1000
    end
    table.move({ { EXIT, 4, 30 }, { EXIT, 4, 40 } }, 1, 2, #steps + 1, steps)
    local _, _, trace = replayed(steps)
    equal(trace:single_calls():rows("duration"):values("duration"), lengths)
  end)

  it("follows a clock past 32 bits, and holds one that steps back", function()
    local wrap = 1 << 32
    local totals, said = replayed({ { ENTER, 1, wrap - 5 }, { EXIT, 1, wrap + 6 } })
    equal({ totals, said }, { { m1 = 11 }, "" })
    totals, said = replayed({ { ENTER, 1, 10 }, { ENTER, 2, 7 }, { EXIT, 2, 14 } })
    equal(totals, { ["m1;m2"] = 4 })
    contains(said, "steps back")
  end)

  it("keeps an interval that lasts past 32 bits of nanoseconds", function()
    local steps = {
      { 1, ENTER, 1, 1, 0 },
      { 1, ENTER, 2, 2, 1 },
      { 1, EXIT, 2, 9000002, 3 },
      { 1, EXIT, 1, 9000005, 4 },
    }
    equal(costs.events(open(writer.packets(5, steps)), "time", "duration", "cpu", "calls"), {
      { 1000, 1000, 1000, 1 },
      { 2000, 9000000000, 2000, 1 },
      { 9000002000, 3000, 1000, 0 },
    })
  end)

  it("treats a long burst of one thread like records that come singly, faults included", function()
    local function faulty_records(random)
      local records, open_methods, wall, cpu = {}, {}, 0, 0
      for index = 1, 1500 do
        local is_entry = #open_methods == 0 or random(2) == 1
        local method = is_entry and random(0, writer.METHODS - 1) or table.remove(open_methods)
        open_methods[#open_methods + 1] = is_entry and method or nil
        wall, cpu = wall + random(0, 3), cpu + random(0, 1)
        records[index] = { 1, is_entry and ENTER or EXIT, method, wall, cpu }
        local fault = random(150)
        if fault <= 2 then
          records[index][2], records[index][3] = fault == 1 and EXIT or 3, random(0, 5)
        elseif fault == 3 then
          records[index][4] = math.max(wall - 9, 0)
        elseif fault == 4 then
          wall = wall + (1 << 30)
        end
      end
      return records
    end
    local function events_of(records)
      local trace = open(writer.classic(3, records)):where("tid == 1")
      return costs.events(trace, "time", "duration", "cpu", "calls", "stack")
    end
    for seed = 1, 8 do
      local burst, interleaved = faulty_records(support.generator(seed)), {}
      for index, record in ipairs(burst) do
        interleaved[2 * index - 1], interleaved[2 * index] = record, { 2, index % 2, 0, index, 0 }
      end
      local events = events_of(burst)
      equal(#events > 1000, true)
      equal(events, events_of(interleaved), "seed " .. seed)
    end
  end)

  it("keeps unlisted methods apart", function()
    local totals = replayed({ { ENTER, 100, 0 }, { ENTER, 101, 1 }, { EXIT, 101, 3 } })
    equal(totals, { ["[unknown 0x190]"] = 1, ["[unknown 0x190];[unknown 0x194]"] = 2 })
  end)
end)

describe("a damaged method trace", function()
  local records = { { 1, ENTER, 1, 0, 0 }, { 1, ENTER, 2, 4, 4 }, { 1, EXIT, 2, 9, 9 } }

  it("is read as far as it goes, with a warning", function()
    local streaming = writer.streaming(3, records)
    local summary = streaming:find("*version", 1, true) - 7
    for warning, case in pairs({
      ["last record is cut short"] = { writer.classic(3, records):sub(1, -2), 4000 },
      ["no summary"] = { streaming:sub(1, summary - 1), 9000 },
      ["unknown item 9"] = { streaming:sub(1, summary + 1) .. "\9" .. ("x"):rep(20), 9000 },
      ["last packet is cut short"] = { writer.packets(5, records):sub(1, 32 + 12 + 9), 4000 },
      ["buffer filled up"] = {
        writer.classic(3, records, "clock=dual\ndata-file-overflow=true"),
        9000,
      },
    }) do
      local trace, said = open(case[1])
      contains(said, warning)
      equal(trace:total(), case[2], warning)
    end
  end)

  it("is refused when nothing can be used", function()
    local key, data = writer.halves(3, records)
    local packets = writer.packets(5, records)
    for problem, bytes in pairs({
      ["ends inside its key"] = key:sub(1, 40),
      ["no records follow"] = key,
      ["have no key"] = data,
      ["version 9 is unknown"] = key .. "SLOW\9" .. data:sub(6),
      ["no record has 0 bytes"] = key .. data:sub(1, 16) .. "\0" .. data:sub(18),
      ["does not decode"] = packets:sub(1, 37) .. "\7" .. packets:sub(39),
    }) do
      support.raises(function()
        open(bytes)
      end, problem)
    end
  end)
end)
