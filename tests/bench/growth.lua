-- How the time and memory of every bundled script and export grow with ten times the events,
-- stacks, functions, threads or inputs.
local measure = require("measure")
local shapes = require("shapes")

local shell = profsh.escape.shell

--- For each dimension, the shape at a size of 1 or 10. There are never more functions than stacks,
--- nor more stacks or threads than events, so some dimensions take others along.
local DIMENSIONS = {
  events = function(size)
    return { events = 10000 * size, stacks = 200, functions = 50, threads = 4 }
  end,
  stacks = function(size)
    return { events = 4000 * size, stacks = 4000 * size, functions = 400, threads = 4 }
  end,
  functions = function(size)
    return { events = 1500 * size, stacks = 1500 * size, functions = 1500 * size, threads = 4 }
  end,
  threads = function(size)
    return { events = 2000 * size, stacks = 200, functions = 50, threads = 1000 * size }
  end,
  inputs = function(size)
    return { events = 200, stacks = 1000, functions = 100, threads = 4, inputs = 20 * size }
  end,
}

--- The commands for each writer of shapes.lua. $IN is the input, and $OUT a file without extension.
local COMMANDS = {
  perf = {
    "callers main $IN",
    "check --max main=100% $IN",
    "diff $IN $IN",
    "events $IN",
    "export -o $OUT.callgrind $IN",
    "export -o $OUT.folded $IN",
    "export -o $OUT.pb.gz $IN",
    "export -o $OUT.speedscope.json $IN",
    "fields $IN",
    "flame -o $OUT.svg $IN",
    "gprofng -functions -callers-callees -calltree $IN",
    "graph $IN",
    "group --key threads $IN",
    "hprof $IN",
    "info $IN",
    "jprof /bin/sh $IN",
    "report $IN",
    "report -o $OUT.html $IN",
    "split --part one=work1 $IN",
    "symbols $IN",
    "syscalls $IN",
    "threads $IN",
    "timeline --by-thread $IN",
    "top $IN",
    "tree $IN",
    "tree --bottom-up $IN",
    "waits $IN",
  },
  entries = {
    "calls $IN",
    "dmtracedump $IN",
    "events $IN",
    "export -o $OUT.json $IN",
    "export -o $OUT.speedscope.json $IN",
    "report -o $OUT.html $IN",
  },
  jfr = {
    "allocs $IN",
    "annotate /main/ $IN",
    "gc $IN",
    "io $IN",
    "leaks $IN",
    "leaks --at peak $IN",
    "lines $IN",
    "locks $IN",
    "report -o $OUT.html $IN",
  },
  heap = {
    "collections $IN",
    "heap $IN",
    "heap --retained $IN",
    "report -o $OUT.html $IN",
    "strings $IN",
    "suspects $IN",
    "threads $IN",
    "why shop.Item1 $IN",
  },
}

local function sorted_keys(map)
  local keys = {}
  for key in pairs(map) do
    table.insert(keys, key)
  end
  table.sort(keys)
  return keys
end

local function assert_every_script_is_run()
  local is_run = {}
  for _, commands in pairs(COMMANDS) do
    for _, command in ipairs(commands) do
      is_run[command:match("%S+")] = true
    end
  end
  for script in profsh.run({ "ls", "scripts" }):gmatch("([%w_]+)%.lua") do
    assert(is_run[script], "tests/bench/growth.lua needs a command for " .. script)
  end
end

--- Writes the input unless it is there, and gives its path: a file, or a folder of several.
local function input_of(folder, writer, dimension, size)
  local shape = DIMENSIONS[dimension](size)
  local path = ("%s/%s-%s-%d"):format(folder, writer, dimension, size)
  assert(os.execute("mkdir -p " .. shell(shape.inputs and path or folder)))
  for input = 1, shape.inputs or 1 do
    local file = shape.inputs and path .. "/" .. input or path
    if not profsh.is_file(file) then
      profsh.write_file(file, shapes[writer](shape, input))
    end
  end
  return path
end

--- Gives {command, seconds, megabytes} for each command, where both figures are ratios.
local function ratios(binary, folder, writer, dimension)
  local function run(command, path)
    local values = { PROFSH = binary, IN = path, OUT = folder .. "/out" }
    return measure.command(measure.expand("$PROFSH " .. command .. " >/dev/null", values), 3)
  end
  local small_path = input_of(folder, writer, dimension, 1)
  local large_path = input_of(folder, writer, dimension, 10)
  local found = {}
  for index, command in ipairs(COMMANDS[writer]) do
    local small, large = run(command, small_path), run(command, large_path)
    found[index] = {
      command = ("%s on %s"):format(command:gsub(" %$IN", ""):gsub("%$OUT", "x"), writer),
      seconds = large.seconds / small.seconds,
      megabytes = large.megabytes / small.megabytes,
    }
  end
  return found
end

--- Calls `report(what, ratio)` for the worst time and the worst memory in each dimension.
return function(binary, folder, report)
  assert_every_script_is_run()
  for _, dimension in ipairs(sorted_keys(DIMENSIONS)) do
    local all = {}
    for _, writer in ipairs(sorted_keys(COMMANDS)) do
      -- Heap dumps are not merged.
      if writer ~= "heap" or dimension ~= "inputs" then
        local found = ratios(binary, folder, writer, dimension)
        table.move(found, 1, #found, #all + 1, all)
      end
    end
    for _, figure in ipairs({ { "seconds", "time" }, { "megabytes", "memory" } }) do
      table.sort(all, function(a, b)
        return a[figure[1]] > b[figure[1]]
      end)
      local what = ("%s for 10 times the %s (%s)"):format(figure[2], dimension, all[1].command)
      report(what, all[1][figure[1]])
    end
  end
end
