-- Queries that share their work among workers, on a trace that is long enough for that.
local support = require("support")
local writer = require("art_writer")

local equal = support.equal
local ENTER, EXIT = 0, 1
local THREADS, RECORDS_OF_A_THREAD, METHODS = 4, 40000, 5

--- Returns the records of random calls, and each call's {tid, method, depth, wall, cpu} in order of
--- thread and entry. Times are in microseconds. Calls that are still open end with their thread.
local function random_calls(random)
  local records, calls = {}, {}
  for tid = 1, THREADS do
    local open, wall, cpu = {}, 0, 0
    local function close(call)
      call.wall, call.cpu = wall - call.wall, cpu - call.cpu
    end
    for _ = 1, RECORDS_OF_A_THREAD do
      local busy = random(0, 2)
      wall, cpu = wall + busy * random(3), cpu + busy
      if #open == 0 or random(100) > 40 + #open then
        local call =
          { tid = tid, method = random(METHODS), depth = #open + 1, wall = wall, cpu = cpu }
        table.insert(open, call)
        table.insert(calls, call)
        table.insert(records, { tid, ENTER, call.method, wall, cpu })
      else
        local call = table.remove(open)
        close(call)
        table.insert(records, { tid, EXIT, call.method, wall, cpu })
      end
    end
    for _, call in ipairs(open) do
      close(call)
    end
  end
  return records, calls
end

local records, calls = random_calls(support.generator(11))

local function for_any_jobs(check)
  local path = support.temp_file("long.trace", writer.classic(3, records))
  for _, jobs in ipairs({ 1, 2 }) do
    check(profsh.open(path, { jobs = jobs }))
  end
end

local function of_each_call(name, scale)
  local values = {}
  for index, call in ipairs(calls) do
    values[index] = call[name] * scale
  end
  return values
end

describe("on a long trace", function()
  it("single_calls finds the end of each call, however many batches later", function()
    for_any_jobs(function(trace)
      local rows = trace:single_calls():rows("tid", "depth", "duration", "wall", "cpu")
      equal(rows:values("tid"), of_each_call("tid", 1))
      equal(rows:values("depth"), of_each_call("depth", 1))
      equal(rows:values("duration"), of_each_call("wall", 1000))
      equal(rows:values("wall"), of_each_call("wall", 1000))
      equal(rows:values("cpu"), of_each_call("cpu", 1000))
    end)
  end)

  it("group merges the sums, extremes and quantiles of its workers", function()
    local by_depth = {}
    for _, call in ipairs(calls) do
      by_depth[call.depth] = by_depth[call.depth] or { sum = 0 }
      table.insert(by_depth[call.depth], call.cpu * 1000)
      by_depth[call.depth].sum = by_depth[call.depth].sum + call.cpu * 1000
    end
    for_any_jobs(function(trace)
      local rows = trace:single_calls():group("depth", {
        sum = "sum(cpu)",
        min = "min(cpu)",
        max = "max(cpu)",
        median = "quantile(cpu, 0.5)",
        p99 = "quantile(cpu, 0.99)",
      })
      equal({ #rows, rows.facts.total }, { #by_depth, #calls })
      for _, row in ipairs(rows) do
        local cpus = by_depth[row.depth]
        table.sort(cpus)
        equal({ row.events, row.total, row.sum }, { #cpus, #cpus, cpus.sum })
        equal({ row.min, row.max }, { cpus[1], cpus[#cpus] })
        equal({ row.median, row.p99 }, { cpus[(#cpus + 1) // 2], cpus[(#cpus * 99 + 99) // 100] })
      end
    end)
  end)
end)

describe("on a forest that is split among workers", function()
  local random, stacks = support.generator(12), {}
  for root = 1, 8 do
    for _ = 1, 2000 do
      local stack = { "root" .. root }
      for depth = 2, 20 do
        stack[depth] = "f" .. random(9 + root)
      end
      table.insert(stacks, stack)
    end
  end

  --- Each edge's {total, every}. With `recursion`, a function that is also further out has a prime.
  local function expected_edges(recursion)
    local edges = {}
    for _, stack in ipairs(stacks) do
      local is_seen, caller = {}, stack[1]
      for depth = 2, #stack do
        local callee = stack[depth] .. (recursion and is_seen[stack[depth]] and "'" or "")
        local key = caller .. " " .. callee
        local sums = edges[key] or { 0, 0 }
        edges[key] = { sums[1] + (is_seen[key] and 0 or 1), sums[2] + 1 }
        is_seen[stack[depth]], is_seen[key], caller = true, true, callee
      end
    end
    return edges
  end

  it("edges counts a call once in a stack, and in `every` each time", function()
    local lines = {}
    for index, stack in ipairs(stacks) do
      lines[index] = table.concat(stack, ";") .. " 1\n"
    end
    local path = support.temp_file("wide.folded", table.concat(lines))
    for _, recursion in ipairs({ false, true }) do
      local expected = expected_edges(recursion)
      for _, jobs in ipairs({ 1, 2 }) do
        local found = {}
        for _, row in ipairs(profsh.open(path, { jobs = jobs }):edges({ recursion = recursion })) do
          local caller = row.caller .. (row.caller_recursive and "'" or "")
          local callee = row.callee .. (row.callee_recursive and "'" or "")
          found[caller .. " " .. callee] = { row.total, row.every }
        end
        equal(found, expected)
      end
    end
  end)
end)
