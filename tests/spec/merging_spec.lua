-- Many inputs, and forests that are large enough to be summed in parts.
local naive = require("naive")
local support = require("support")

local equal = support.equal

local function folded_text(events)
  local lines = {}
  for _, event in ipairs(events) do
    lines[#lines + 1] = #event.stack > 0
        and ("%s %d\n"):format(table.concat(event.stack, ";"), event.cpu)
      or nil
  end
  return table.concat(lines)
end

local function totals(events)
  return naive.sum(events, function(stack)
    local present = {}
    for _, name in ipairs(stack) do
      present[name] = true
    end
    return present
  end)
end

describe("a fleet", function()
  local random, files, events = support.generator(11), {}, {}
  for host = 1, 150 do
    local own = naive.random_events(random, 40)
    files[("%03d.folded"):format(host)] = folded_text(own)
    table.move(own, 1, #own, #events + 1, events)
  end
  local folder = support.temp_folder(files)

  it("has its equal events added up, and says so", function()
    local trace
    local said = support.messages(function()
      trace = profsh.open(folder)
    end)
    support.contains(said[1], "--keep-inputs")
    equal(naive.column(trace:functions(), "name", "total"), totals(events))
    assert(trace:info().events < #events * 0.7)
    equal(
      { #trace:info().inputs, #trace:group("input"), trace:group("input")[1].input },
      { 150, 1 }
    )
  end)

  it("keeps its inputs apart on request", function()
    local trace = profsh.open(folder, { keep_inputs = true })
    equal(
      { #trace:group("input"), naive.column(trace:functions(), "name", "total") },
      { 150, totals(events) }
    )
  end)

  it("keeps labels apart, also those that only later inputs have", function()
    local cpu, paths = support.data("pprof/go-cpu.pb.gz"), {}
    for index = 1, 102 do
      paths[index] = support.data(index == 1 and "pprof/go-mutex.pb.gz" or "pprof/go-cpu.pb.gz")
    end
    local one, all = profsh.open(cpu), nil
    support.messages(function()
      all = profsh.open(paths):metric("cpu")
    end)
    local fields = one:info().fields
    assert(#fields > 0, "the profile has no labels")
    for index, row in ipairs(one:group(fields)) do
      equal(all:group(fields)[index].total, row.total * 101)
    end
  end)
end)

describe("a large forest", function()
  it("gives the naive totals with any number of workers, also after a rewrite", function()
    local random, events = support.generator(12), {}
    for index = 1, 4000 do
      local stack = { "root" .. index // 400 }
      for depth = 2, 120 do
        stack[depth] = "f" .. random(300)
      end
      events[index] = { stack = stack, cpu = random(9) }
    end
    local path, rewritten = support.temp_file("large.folded", folded_text(events)), {}
    local ARGUMENTS = { hide = "f7", depth = 50 }
    for _, verb in ipairs({ "hide", "depth", "fold_recursion" }) do
      rewritten[verb] = totals(naive[verb](events, ARGUMENTS[verb]))
    end
    for _, jobs in ipairs({ 1, 4, 2 }) do
      local trace = profsh.open(path, { jobs = jobs })
      equal(naive.column(trace:functions(), "name", "total"), totals(events))
      for verb, wanted in pairs(rewritten) do
        local rows = trace[verb](trace, ARGUMENTS[verb]):functions()
        equal(naive.column(rows, "name", "total"), wanted, verb)
      end
    end
  end)
end)
