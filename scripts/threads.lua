--- The cost of each thread; for a Java heap dump or monitor dump, the threads' stacks.
-- @needs tid|thread|heap_dump
local threads = require("profsh.scripts.report.threads")

local NAMES_LISTED = 5

--- Formats a stack as a JVM prints it, innermost call first.
local function spell_stack(stack)
  local lines = {}
  for index = #stack, 1, -1 do
    local frame = stack[index]
    local place = frame.file
      and (" (%s%s)"):format(frame.file, frame.line and ":" .. frame.line or "")
    table.insert(lines, "  at " .. frame.name .. (place or ""))
  end
  return #lines > 0 and table.concat(lines, "\n") or "  (no stack)"
end

--- Threads that have the same stack and status, in order of each group's first thread.
local function group_by_stack(rows)
  local groups, by_key = {}, {}
  for _, row in ipairs(rows) do
    local text = spell_stack(row.stack)
    local key = (row.status or "") .. "\n" .. text
    if not by_key[key] then
      by_key[key] = { text = text, status = row.status }
      table.insert(groups, by_key[key])
    end
    table.insert(by_key[key], { name = row.thread or "Unnamed", tid = row.tid })
  end
  return groups
end

local function title_of(group)
  local status = group.status and ", " .. group.status or ""
  if #group == 1 then
    return ("%s (tid %s%s)"):format(group[1].name, group[1].tid, status)
  end
  local names = {}
  for index = 1, math.min(#group, NAMES_LISTED) do
    names[index] = group[index].name
  end
  local more = #group > #names and (" and %s more"):format(profsh.format.count(#group - #names))
  local count = profsh.format.count(#group)
  return ("%s threads%s: %s%s"):format(count, status, table.concat(names, ", "), more or "")
end

local function show_stacks(view)
  local rows =
    view:rows("tid", "thread", view:has("status") and "status" or "object", "stack"):sort("tid")
  if not opts.for_people or #rows == 0 then
    return show(rows)
  end
  for _, group in ipairs(group_by_stack(rows)) do
    show(group.text, title_of(group))
  end
end

local info = trace:info({ events = false })
local rows = threads.of(trace)
if info.kind == "threads" then
  show_stacks(trace)
elseif rows then
  show(rows, nil, { limit = 40 })
else
  show_stacks(trace:heap():threads())
end
