--- The cost of each thread; for a thread or heap dump, the threads' stacks.
-- Equal stacks are shown once. A thread dump also gets its deadlocks, who blocks whom, the states
-- and, if there are several dumps, the threads that are stuck.
-- @needs tid|thread|threads|heap_dump
-- @flag --stuck   Only the threads that did not move between the latest dumps
local dump = require("profsh.scripts.report.dump")
local dumps = require("profsh.scripts.dumps")
local threads = require("profsh.scripts.report.threads")

local NAMES_LISTED = 5
local NO_STACK = "  (no stack)"

--- Formats a stack as a JVM prints it, innermost call first.
local function spell_stack(stack)
  local lines = {}
  for index = #stack, 1, -1 do
    local frame = stack[index]
    local place = frame.file
      and (" (%s%s)"):format(frame.file, frame.line and ":" .. frame.line or "")
    table.insert(lines, "  at " .. frame.name .. (place or ""))
  end
  return #lines > 0 and table.concat(lines, "\n") or NO_STACK
end

--- Threads that have the same stack and status, the largest group first. Threads without a
--- stack come last.
local function group_by_stack(rows)
  local groups, by_key = {}, {}
  for _, row in ipairs(rows) do
    local text = spell_stack(row.stack)
    local key = (row.status or "") .. "\n" .. text
    if not by_key[key] then
      by_key[key] = { text = text, status = row.status, count = 0, position = #groups + 1 }
      table.insert(groups, by_key[key])
    end
    local group = by_key[key]
    group.count = group.count + (row.threads or 1)
    if row.tid and #group < NAMES_LISTED then
      table.insert(group, { name = row.thread, tid = row.tid })
    end
  end
  table.sort(groups, function(a, b)
    if (a.text == NO_STACK) ~= (b.text == NO_STACK) then
      return b.text == NO_STACK
    end
    if a.count ~= b.count then
      return a.count > b.count
    end
    return a.position < b.position
  end)
  return groups
end

local function title_of(group)
  local status = group.status and ", " .. group.status or ""
  if group.count == 1 and #group == 1 then
    return ("%s (tid %s%s)"):format(group[1].name or "Unnamed", group[1].tid, status)
  end
  local title = ("%s thread%s%s"):format(
    profsh.format.count(group.count),
    group.count == 1 and "" or "s",
    status
  )
  if #group == 0 then
    return title
  end
  local names = {}
  for index, thread in ipairs(group) do
    names[index] = thread.name or ("tid " .. thread.tid)
  end
  title = title .. ": " .. table.concat(names, ", ")
  if group.count > #group then
    return ("%s and %s more"):format(title, profsh.format.count(group.count - #group))
  end
  return title
end

--- One row for each thread. Where a dump only counts equal stacks, a row has that count.
local function list_threads(view)
  local columns = dumps.fields(view, "tid", "thread", "status", "object")
  if #view:info({ events = false }).inputs > 1 then
    table.insert(columns, "input")
  end
  if not view:has("tid") then
    return view:rows({ threads = view:info({ events = false }).metric }, columns, "stack")
  end
  return view:rows(columns, "stack"):sort("tid")
end

local function show_stacks(view)
  local rows = list_threads(view)
  if not opts.for_people or #rows == 0 then
    return show(rows)
  end
  for _, group in ipairs(group_by_stack(rows)) do
    show(group.text, title_of(group))
  end
end

local function show_dump()
  local last = opts.for_people and dump.show(trace)
  show_stacks(last and last.view or trace:kind("threads"):metric("threads"))
end

local function show_stuck()
  local latest = dumps.is_series(trace) and dumps.latest(trace) or {}
  if #latest < 2 or not latest[#latest].view:has("tid") then
    error("--stuck needs two or more thread dumps that give the ids of their threads", 0)
  end
  show(dumps.stuck(latest))
end

if opts.stuck then
  return show_stuck()
end
if trace:info({ events = false }).kind == "threads" or dumps.is_series(trace) then
  return show_dump()
end
local rows = threads.of(trace)
if rows then
  show(rows, nil, { limit = 40 })
elseif trace:has("heap_dump") then
  show_stacks(trace:heap():threads())
elseif trace:has("threads") and trace:info({ events = false }).kind then
  show_dump()
else
  show(trace:group("tid")) -- the inputs do not go together, and this says why
end
