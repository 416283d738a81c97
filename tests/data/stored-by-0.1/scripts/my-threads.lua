--- The cost of each thread; for a Java heap dump or monitor dump, the threads' stacks.
-- @needs tid|thread|heap_dump
local threads = require("report.threads")

--- As a JVM prints them, innermost call first.
local function show_stacks(view)
  local rows =
    view:rows("tid", "thread", view:has("status") and "status" or "object", "stack"):sort("tid")
  if not opts.for_people or #rows == 0 then
    return show(rows)
  end
  for _, row in ipairs(rows) do
    local lines, stack = {}, row.stack
    for index = #stack, 1, -1 do
      local frame = stack[index]
      local place = frame.file
        and (" (%s%s)"):format(frame.file, frame.line and ":" .. frame.line or "")
      table.insert(lines, "  at " .. frame.name .. (place or ""))
    end
    local title = ("%s (tid %s%s)"):format(
      row.thread or "Unnamed",
      row.tid,
      row.status and ", " .. row.status or ""
    )
    show(#lines > 0 and table.concat(lines, "\n") or "  (no stack)", title)
  end
end

local info = trace:info({ events = false })
local rows = threads.of(trace)
if info.kind == "threads" then
  show_stacks(trace)
elseif rows then
  show(rows, nil, { limit = 40 })
else
  for _, fact in ipairs(info.facts) do
    if fact.name == "producer" and fact.value == "JVMTI agent" then
      profsh.note("this agent records where each thread was created, not what it was running")
    end
  end
  show_stacks(trace:heap():threads())
end
