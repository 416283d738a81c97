--- Times queries on a loaded trace. Prints lines of seconds and a name; the first is the load.
-- @raw
local measure = require("measure")

local function time(name, work)
  collectgarbage()
  local start = measure.now()
  local result = work()
  print(measure.now() - start, name)
  return result
end

local trace = time("load", function()
  local opened = profsh.open(arg[1])
  return opened:functions() and opened
end)
local busiest = trace:group("tid")[1].tid
local middle = trace:info().last_time // 2
local hot = trace:functions()[1].name

-- Each is the worst of a kind; the table is part of the time.
for _, query in ipairs({
  { "thread", busiest },
  { "from", middle },
  { "where", ("tid %% 2 == 0 and time > %d"):format(middle // 4) },
  { "include", "/e.*[0-4r]/" },
  {
    "exclude",
    function(frame)
      return frame.name == hot
    end,
  },
  { "focus", "/a/" },
  { "hide", "/[0-4r]$/" },
  { "prune", hot },
  { "fold_recursion" },
  { "by", "class" },
  { "depth", 5 },
}) do
  time(query[1], function()
    return trace[query[1]](trace, query[2]):functions()
  end)
end
time("invert", function()
  return trace:invert():tree().children
end)
time("group", function()
  return trace:group("tid", "time // 1s")
end)
