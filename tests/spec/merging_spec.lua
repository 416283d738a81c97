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

  local function everything(trace)
    local heavy = trace:where("samples > 50")
    local by_one = trace:group("1", "max(samples)", "quantile(samples, 0.5)")[1]
    return {
      naive.column(trace:functions(), "name", "total"),
      trace:info().events,
      heavy:total(),
      by_one["max(samples)"],
      by_one["quantile(samples, 0.5)"],
      #trace:group("input"),
    }
  end

  it("answers as if no events had been added up", function()
    local costs, heavy = {}, 0
    for _, event in ipairs(events) do
      if #event.stack > 0 then
        table.insert(costs, event.cpu)
        heavy = heavy + (event.cpu > 50 and event.cpu or 0)
      end
    end
    table.sort(costs)
    local expected = { totals(events), #costs, heavy, costs[#costs], costs[(#costs + 1) // 2], 150 }
    equal(everything(profsh.open(folder)), expected)
  end)

  it("gets its single events from any query that needs them, also under a view", function()
    local same = {}
    for host = 1, 101 do
      same[host .. ".folded"] = "main;a 1\n"
    end
    local hosts = support.temp_folder(same)
    local QUERIES = {
      ["trace:where('samples > 50'):total()"] = 0,
      ["trace:hide('a'):where('samples == 1'):total()"] = 101,
      ["trace:group('leaf()')[1].events"] = 101,
      ["trace:focus('a'):info().events"] = 101,
      ["#trace:root('input'):tree().children"] = 101,
      ["#trace:rows('samples')"] = 101,
      ["profsh.merge({ trace }):where('samples > 1'):total()"] = 0,
    }
    for query, expected in pairs(QUERIES) do
      equal(tonumber((support.output({ "-e", query, hosts }))), expected, query)
    end
    local trace = profsh.open(hosts)
    equal(trace:total(), 101)
    support.write(hosts .. "/7.folded", "main;a 2\n")
    support.raises(function()
      trace:group("input")
    end, "the inputs have changed")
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
