-- Times commands from start to exit.
local measure = {}

local shell = profsh.escape.shell

--- Wall seconds. Lua's own clock counts CPU time, on all threads together.
function measure.now()
  return tonumber((profsh.run({ "date", "+%s.%N" })))
end

--- Replaces each $NAME in a command by its value, quoted for the shell.
function measure.expand(command, values)
  return (
    command:gsub("%$(%u+)", function(name)
      return values[name] and shell(values[name])
    end)
  )
end

--- Runs a shell command `repeats` times in a row; gives the seconds of one, and its output.
local function run(command, repeats)
  local script = ("start=$EPOCHREALTIME; for ((i = %d; i--;)); do %s || exit; done;"):format(
    repeats,
    command
  ) .. ' echo "elapsed $start $EPOCHREALTIME" >&2'
  local output, status, errors = profsh.run({ "env", "LC_ALL=C", "bash", "-c", script })
  local start, finish = errors:match("elapsed (%S+) (%S+)\n$")
  if status ~= 0 then
    error(("%s failed: %s"):format(command, errors), 0)
  end
  return (tonumber(finish) - tonumber(start)) / repeats, output, errors
end

--- A run that is this long varies little, and is not repeated.
local LONG_RUN_SECONDS = 10

--- The median of `runs` runs, after one that warms the cache if there are several.
--- Gives {seconds, megabytes (peak resident, in units of 10^6 bytes), output}.
function measure.command(command, runs)
  local results = {}
  for index = runs > 1 and 0 or 1, runs do
    local seconds, output, errors = run("/usr/bin/time -f 'peak %M' bash -c " .. shell(command), 1)
    local megabytes = tonumber(errors:match(".*peak (%d+)")) * 1024 / 1e6
    results[math.max(index, 1)] = { seconds = seconds, megabytes = megabytes, output = output }
    if index == 0 and seconds > LONG_RUN_SECONDS then
      return results[1]
    end
  end
  table.sort(results, function(a, b)
    return a.seconds < b.seconds
  end)
  return results[(runs + 1) // 2]
end

--- Seconds for a command too quick to time once.
function measure.quick(command)
  return (run(command .. " >/dev/null", 300))
end

return measure
