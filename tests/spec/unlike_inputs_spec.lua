-- Every input and event counts, or the run says why and fails.
local support = require("support")

local equal, contains = support.equal, support.contains

--- `perf script` text. Each sample is {event, period, function}.
local function perf_text(samples)
  local lines = {}
  for index, sample in ipairs(samples) do
    local template = "app 10 1.%06d: %d %s:\n\t401000 %s+0x1 (/bin/app)\n\n"
    lines[index] = template:format(index, sample[2], sample[1], sample[3] or "work")
  end
  return table.concat(lines)
end

local function perf(...)
  return support.temp_file("perf.txt", perf_text({ ... }))
end

local function pprof(kind, metrics, values)
  local builder = profsh.builder({ kind = kind, metrics = metrics })
  builder:add({ "work" }, values)
  local path = support.temp_folder() .. "/profile.pb.gz"
  builder:finish():save(path)
  return path
end

local function total(...)
  return tonumber((support.output({ "-e", "trace:total()", ... })))
end

local function refusal(...)
  local result = support.profsh({ "top", ... })
  equal({ result.status, result.stdout }, { 1, "" }, result.stderr)
  return result.stderr
end

describe("one event under several names", function()
  local hybrid = perf(
    { "cpu_atom/cycles/P", 1, "idle_poll" },
    { "cpu_core/cycles/P", 99, "hot_loop" },
    { "cpu_core/instructions/P", 500 }
  )

  it("is one kind on a hybrid processor, with a field for the core type", function()
    local shown, said = support.output({ "top", hybrid })
    support.matches(shown, "100%% = 100 cycles\n[^\n]*\n *99 [^\n]*hot_loop")
    contains(said, "also has cpu_core/instructions/P")
    local rows = profsh.open(hybrid):kind("cycles"):group("core_type")
    equal({ rows[1].core_type, rows[1].total, rows[2].core_type }, { "cpu_core", 99, "cpu_atom" })
  end)

  it("is named in the headings of every report, and not as `period`", function()
    for _, words in ipairs({
      { "split", "--part", "hot_loop" },
      { "check", "--max-total", "200" },
      { "diff", hybrid },
      { "top", "--include", "absent" },
    }) do
      local shown = support.output({ words[1], hybrid, table.unpack(words, 2) })
      contains(shown, "cycles")
      support.lacks(shown, "period")
    end
  end)

  it("keeps its parts under their full names, also in a copy and an export", function()
    local export = support.temp_folder() .. "/x.pb.gz"
    support.output({ "export", "-o", export, hybrid })
    for _, words in ipairs({ { hybrid }, { export }, { "--root", "thread", hybrid } }) do
      equal(total(table.unpack(words)), 100)
      equal(total("--event", "cpu_atom/cycles/P", table.unpack(words)), 1)
    end
    local atom = profsh.open(hybrid):kind("cpu_atom/cycles/P")
    equal({ atom:total(), atom:kind("cycles"):total() }, { 1, 100 })
  end)

  it("is one kind under other modifiers in other inputs", function()
    local root, user = perf({ "cpu-clock", 1000000 }), perf({ "cpu-clock:u", 9000000 })
    contains(support.output({ "top", root, user }), "100% = 10.0 ms of cpu-clock\n")
    equal(total("--event", "cpu-clock:u", root, user), 9000000)
    equal(total("--base", root, user), 8000000)
    equal(total(hybrid, perf({ "cpu-cycles:ppu", 11 })), 111)
  end)

  it("stays apart where both may have counted the same work", function()
    local both = perf({ "cycles", 7 }, { "cycles:u", 5 })
    equal({ total(both), total("--event", "cycles:u", both) }, { 7, 5 })
    contains(refusal(both, perf({ "cycles:u", 1 })), "--event cycles:u")
  end)
end)

describe("unlike inputs", function()
  local clock, faults = perf({ "cpu-clock", 1000 }), perf({ "page-faults", 7 })
  local folded = support.temp_file("x.folded", "main;work 100\n")
  local cpu = pprof("clock", { cpu = "ns" }, { cpu = 50 })
  local heap = pprof("heap", { alloc_bytes = "bytes" }, { alloc_bytes = 64 })

  it("are refused, with each one's events and what to pass", function()
    local said = refusal(clock, folded)
    contains(said, clock .. " has cpu-clock (cpu, samples)")
    contains(said, folded .. " has clock (samples)")
    contains(said, "--metric samples")
    contains(refusal("--base", faults, clock), "page-faults")
    contains(refusal("--metric", "cpu", cpu, folded), folded)
    contains(refusal("--metric", "period", faults, perf({ "cycles", 1 })), "--metric samples")
    contains(refusal(cpu, support.data("hprof/made-jvmpi.hprof"), heap), "heap")
  end)

  it("are added and subtracted by a metric that they share, named at any place", function()
    equal(total("--metric", "samples", clock, folded, faults), 102)
    equal(total("--metric", "samples", "--base", clock, folded), 99)
    equal(total("--base", clock, "--metric", "samples", folded), 99)
    equal(total("--base", clock, "--normalize", "--metric", "samples", folded), 0)
  end)

  it("are alike where each measures CPU time", function()
    equal(
      { total(clock, cpu), total(cpu, clock), total("--base", cpu, clock) },
      { 1050, 1050, 950 }
    )
  end)

  it("are left out, with a note, by a kind or by a metric on another topic", function()
    local shown, said = support.output({ "-e", "trace:total()", "--metric", "cpu", cpu, heap })
    equal(shown, "50\n")
    contains(said, "1 of the 2 inputs recorded no clock events")
    equal(total("--event", "page-faults", clock, faults), 7)
    refusal("--base", heap, "--metric", "cpu", cpu)
    refusal("--base", faults, "--event", "cpu-clock", clock)
  end)

  it("are not filtered by a field that one of them lacks", function()
    contains(refusal("--metric", "samples", "--from", "0s", clock, folded), "no field 'time'")
    contains(refusal("--thread", "app", clock, cpu), "no field 'thread'")
  end)

  it("export only what all of them have", function()
    local both = pprof("clock", { cpu = "ns", samples = "count" }, { cpu = 9, samples = 1 })
    local export = support.temp_folder() .. "/x.pb.gz"
    support.output({ "export", "--metric", "samples", "-o", export, both, folded })
    equal({ profsh.open(export):info().metrics, total(export) }, { { "samples" }, 101 })
  end)

  it("can still be described", function()
    support.matches(support.output({ "info", clock, folded }), "clock +samples +100")
  end)
end)

describe("the default metric", function()
  it("is never an empty one while another has data", function()
    local file = pprof("clock", { a = "count", b = "count", c = "count" }, { a = 0, b = 4, c = 0 })
    equal({ profsh.open(file):info().metric, total(file) }, { "b", 4 })
  end)
end)

describe("a folder", function()
  local function folder_with(name, content)
    return support.temp_folder({ ["a.folded"] = "main;f 5\n", [name] = content })
  end

  it("may hold files that are no traces, and says so", function()
    local folder = folder_with("README", "Recorded on Monday.\n")
    local shown, said = support.output({ "-e", "trace:total()", folder })
    equal(shown, "5\n")
    support.matches(said, "warning: [^\n]*README[^\n]*skipped")
    refusal("--strict", folder)
    refusal(folder .. "/a.folded", folder .. "/README")
    contains(select(2, support.output({ "top", folder_with("old/b", "main;f 1\n") })), "/old")
  end)

  it("fails for a trace that is empty, cut short, foreign or gone", function()
    local whole = support.read(support.data("pprof/go-cpu.pb.gz"))
    for _, content in ipairs({ "", whole:sub(1, #whole // 2), "\4\34\77\24 compressed" }) do
      local folder = folder_with("b", content)
      contains(refusal(folder), "--skip-unreadable")
      equal(total("--skip-unreadable", folder), 5)
    end
    local folder = folder_with(".hidden", "")
    support.run({ "ln", "-s", "nowhere", folder .. "/b.folded" })
    contains(refusal(folder), "b.folded")
  end)
end)

describe("a file that is reached twice", function()
  it("counts once, unless its path is given twice", function()
    local folder = support.temp_folder({ ["a.folded"] = "main 5\n" })
    local file, link = folder .. "/a.folded", folder .. "/latest"
    support.run({ "ln", "-s", file, link })
    equal({ total(folder), total(file, link), total(folder, file) }, { 5, 5, 5 })
    equal(total(file, file), 10)
  end)
end)

describe("a random mix of formats and events", function()
  --- Each makes an input from a cost and a number of samples. `measures` is what it sums alone.
  local function of_perf(measures, ...)
    local events = { ... }
    return function(cost, samples)
      local list = {}
      for index = 1, samples do
        list[index] = { events[index % #events + 1], cost }
      end
      return { path = perf(table.unpack(list)), measures = measures, total = cost * samples }
    end
  end
  local MAKERS = {
    of_perf("cpu", "cpu-clock"),
    of_perf("cpu", "cpu-clock:u"),
    of_perf("cpu", "task-clock:ppp"),
    of_perf("cycles", "cycles:P"),
    of_perf("cycles", "cycles:u"),
    of_perf("cycles", "cpu_core/cycles/", "cpu_atom/cycles/"),
    of_perf("faults", "page-faults"),
    function(_, samples)
      local path = support.temp_file("x", ("main;work %d\n"):format(samples))
      return { path = path, measures = "samples", total = samples }
    end,
    function(cost, samples)
      local metrics = { { "cpu", "ns" }, { "samples", "count" } }
      local path = pprof("clock", metrics, { cpu = cost, samples = samples })
      return { path = path, measures = "cpu", total = cost }
    end,
  }

  local function attempt(work)
    local result
    support.messages(function()
      result = { pcall(work) }
    end)
    if not result[1] then
      contains(result[2], "do not measure the same thing")
    end
    return result[1] and result[2]
  end

  it("gives the sum of all inputs if they are alike, and is refused if not", function()
    local random, alike_count = support.generator(14), 0
    for turn = 1, 120 do
      local paths, traces, sum, samples, are_alike, first = {}, {}, 0, 0, true, nil
      for index = 1, random(2, 3) do
        local count = random(2, 6)
        local input = random(MAKERS)(random(1000), count)
        first = first or input
        paths[index], traces[index] = input.path, profsh.open(input.path)
        sum, samples = sum + input.total, samples + count
        are_alike = are_alike and input.measures == first.measures
      end
      local rest = profsh.open({ table.unpack(paths, 2) })
      local ways = {
        function()
          return profsh.open(paths):total()
        end,
        function()
          return profsh.merge(traces):total()
        end,
        function()
          return 2 * first.total - traces[1]:base(rest):total()
        end,
        function()
          local aligned = 0
          for _, view in ipairs(profsh.align(traces)) do
            aligned = aligned + view:total()
          end
          return aligned
        end,
      }
      for way, work in ipairs(ways) do
        equal(attempt(work), are_alike and sum, ("turn %d, way %d"):format(turn, way))
      end
      equal(profsh.open(paths):metric("samples"):total(), samples, "turn " .. turn)
      alike_count = alike_count + (are_alike and 1 or 0)
    end
    assert(alike_count > 15 and alike_count < 105, "the mixes are too one-sided")
  end)
end)
