--- Runs profsh beside each peer, and holds the ratios against their targets.
-- Usage: make bench [ONLY="art perf ..."] [BENCH_FOLDER=DIR]. Exits with 3 if a target is missed.
-- Arguments: the binary, the folder for inputs, then the names of the rows wanted.
-- @raw
local measure = require("measure")

local binary, folder = arg[1], arg[2]
local shell, wanted, results = profsh.escape.shell, {}, {}
for index = 3, #arg do
  wanted[arg[index]] = true
end

local function is_wanted(name)
  return not next(wanted) or wanted[name]
end

local function input(path)
  local set = path:match("^[^/]*")
  assert(os.execute(("tests/bench/inputs/make %s %s"):format(shell(folder), set)))
  return folder .. "/" .. path
end

local function expand(command, path)
  return measure.expand(command, { IN = path, TOOLS = folder .. "/tools", PROFSH = binary })
end

--- `bound` is "at most" or "at least".
local function judge(name, what, value, bound, target, unit)
  local is_met = value == target or (value < target) == (bound == "at most")
  local measured = (value < 100 and "%.2f %s" or "%.0f %s"):format(value, unit)
  table.insert(results, {
    row = name,
    what = what,
    measured = measured,
    target = ("%s %g %s"):format(bound, target, unit),
    result = is_met and "met" or "MISSED",
  })
  io.stderr:write(("%-12s %s: %s\n"):format(name, what, measured))
  check(is_met, ("%s: %s"):format(name, what))
end

local peers = {}
local function time_peer(row, path)
  local command = expand(row.peer, path)
  peers[command] = peers[command] or measure.command(command, row.within and 5 or 3)
  return peers[command]
end

local function run_row(row)
  local path = input(row.input)
  local own = measure.command(expand("$PROFSH " .. row.command, path), 5)
  assert(own.output:find(row.answer or "", 1, true), row.name .. " gave a wrong answer")
  local peer = time_peer(row, path)
  local peer_name = row.peer:match("pprof") or row.peer:match("([^/%s]+)%s"):gsub("%$PROFSH", "top")
  local what = ("%.2f s; %s %.2f s"):format(own.seconds, peer_name, peer.seconds)
  if row.faster then
    judge(row.name, what, peer.seconds / own.seconds, "at least", row.faster, "x faster")
  else
    judge(row.name, what, own.seconds / peer.seconds, "at most", row.within, "x")
  end
  if row.megabytes then
    judge(row.name, "peak memory", own.megabytes, "at most", row.megabytes, "MB")
  end
  local tenth_path = folder .. "/" .. row.input:gsub("/", "/tenth/")
  local tenth = measure.command(expand("$PROFSH " .. row.command, tenth_path), 5)
  judge(row.name, "time against a tenth", own.seconds / tenth.seconds, "at most", 12, "x")
  local growth = own.megabytes / tenth.megabytes
  judge(row.name, "memory against a tenth", growth, "at most", row.memory_growth or 12, "x")
end

local function run_startup()
  local small = "tests/data/shell/shop.txt"
  local own, lua = measure.quick(shell(binary) .. " top " .. small), measure.quick("lua5.4 -e ''")
  local allowed = math.floor((4 * lua + 0.005) * 1e4) / 10
  judge("startup", ("top; lua5.4 %.2f ms"):format(lua * 1000), own * 1000, "at most", allowed, "ms")
end

--- The best of three runs for each query, since they are short.
local function run_prompt(path)
  local names, seconds = {}, {}
  for _ = 1, 3 do
    local output = measure.command(expand("$PROFSH tests/bench/prompt.lua $IN", path), 1).output
    for time, name in output:gmatch("(%S+)\t([^\n]+)") do
      names[#names + 1] = not seconds[name] and name or nil
      seconds[name] = math.min(seconds[name] or math.huge, tonumber(time))
    end
  end
  for index = 2, #names do
    local what = ("%s on %s"):format(names[index], path:match("([^/]*)/[^/]*$"))
    judge("prompt", what, seconds[names[index]] / seconds.load, "at most", 0.25, "of the load")
  end
end

--- The slowest move and the slowest verb in the browser.
local function run_browse(path)
  local command = expand("python3 tests/bench/browse.py $PROFSH $IN", path)
  local output, slowest = measure.command(command, 1).output, {}
  for seconds, kind, name in output:gmatch("(%S+)\t(%S+)\t([^\n]+)") do
    if not slowest[kind] or tonumber(seconds) > slowest[kind].seconds then
      slowest[kind] = { seconds = tonumber(seconds), name = name }
    end
  end
  for _, target in ipairs({ { "move", 30 }, { "verb", 300 } }) do
    local kind, set = target[1], path:match("([^/]*)/[^/]*$")
    local what = ("slowest %s on %s (%s)"):format(kind, set, slowest[kind].name)
    judge("browse", what, slowest[kind].seconds * 1000, "at most", target[2], "ms")
  end
end

local function run_events()
  local command = expand("$PROFSH tests/bench/events.lua $IN", input("art/big.trace"))
  local events, empty = measure.command(command, 1).output:match("(%S+)\n(%S+)")
  judge("events", "against two C calls", tonumber(events) / tonumber(empty), "at most", 5, "x")
end

local function run_huge()
  for _, form in ipairs({
    { "3 GB", "$PROFSH top $IN" },
    { "3 GB, zstd", "$PROFSH top $IN.zst" },
    { "3 GB, zstd and a pipe", "cat $IN.zst | $PROFSH top -" },
  }) do
    local own = measure.command(expand(form[2], input("huge/huge.trace")), 1)
    judge("huge", ("%s: %.1f s"):format(form[1], own.seconds), own.megabytes, "at most", 4000, "MB")
  end
end

--- The size of the page of `report`, and how long Chromium takes to load it and to answer in it.
local function run_page(name, path, most_milliseconds, options)
  local page = folder .. "/tools/page.html"
  local write = ("$PROFSH report $IN %s -o %s"):format(options or "", shell(page))
  measure.command(expand(write, input(path)), 1)
  local timer = 'node tests/consumers/time_page.cjs "$(command -v chromium)" ' .. shell(page)
  local times = profsh.json.decode(measure.command(timer, 1).output)
  judge("pages", "size for " .. name, times.bytes / 1e6, "at most", 10, "MB")
  judge("pages", "load for " .. name, times.load / 1000, "at most", 2, "s")
  if most_milliseconds then
    judge("pages", "a selection in " .. name, times.selection, "at most", most_milliseconds, "ms")
  end
end

local function run_pages()
  assert(os.execute("make -s consumers && mkdir -p " .. shell(folder .. "/tools")))
  local is_done = {}
  for _, row in ipairs(require("rows")) do
    if not is_done[row.input] and not row.is_copy then
      run_page(row.input, row.input)
    end
    is_done[row.input] = true
  end
  run_page("550,000 of perf's samples", "perf/big.perf.data", nil, "--to 23s")
  run_page("50,000 of perf's samples", "perf/big.perf.data", 100, "--to 2s")
  run_page("60,000 entries and exits", "art/big.trace", 100, "--to 200ms")
end

for _, row in ipairs(require("rows")) do
  if is_wanted(row.name) then
    run_row(row)
  end
end
if is_wanted("startup") then
  run_startup()
end
if is_wanted("prompt") then
  run_prompt(input("art/big.trace"))
  run_prompt(input("perf/big.perf.data"))
end
if is_wanted("browse") then
  run_browse(input("art/big.trace"))
  run_browse(input("perf/big.perf.data"))
end
if is_wanted("pages") then
  run_pages()
end
if is_wanted("events") then
  run_events()
end
if is_wanted("growth") then
  require("growth")(binary, folder .. "/growth", function(what, ratio)
    judge("growth", what, ratio, "at most", 12, "x")
  end)
end
if is_wanted("huge") then
  run_huge()
end
if #results == 0 then
  profsh.usage("no row has that name; see tests/bench/rows.lua")
end
show(profsh.table({ columns = { "row", "what", "measured", "target", "result" }, rows = results }))
