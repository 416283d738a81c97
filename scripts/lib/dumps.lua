-- What the reports know about thread dumps: which dumps a trace has, and their threads.
local dumps = {}

--- How many of the latest dumps are compared. A log may hold thousands.
local DUMPS_COMPARED = 10
--- In how many dumps in a row a thread must be unchanged to count as stuck, if there are that many.
local DUMPS_UNTIL_STUCK = 3

--- Threads that rest in these functions have nothing to do, and are not stuck.
local IDLE_FUNCTIONS = {
  "^java%.util%.concurrent%.ThreadPoolExecutor%.getTask$",
  "^java%.util%.concurrent%.ForkJoinPool%.awaitWork$",
  "^java%.util%.concurrent%..*Queue%.take$",
  "^java%.util%.concurrent%..*Queue%.poll$",
  "^java%.util%.TimerThread%.mainLoop$",
  "^java%.lang%.ref%.",
  "^java%.lang%.Thread%.sleep",
  "^java%.net%.ServerSocket%.accept$",
  "^sun%.nio%.ch%.ServerSocketChannelImpl%.accept$",
  "^sun%.nio%.ch%.SelectorImpl%.select$",
  "^io%.netty%.channel%.epoll%.Native%.epollWait",
  "^net%..*%.Accept$",
  "^os/signal%.loop$",
  "^runtime%.gcBgMarkWorker$",
  "^runtime%.bgs",
  "^runtime%.forcegchelper$",
  "^runtime%.run[Ff]in",
  "^time%.Sleep$",
}

--- The functions through which a thread waits, which say less than the code that called them.
local WAITING_FUNCTIONS = {
  "%.misc%.Unsafe%.park$",
  "^java%.lang%.Object%.wait",
  "^java%.lang%.Thread%.join$",
  "^java%.util%.concurrent%.",
  "^internal/sync%.",
  "^runtime%.",
  "^sync%.",
}

---@class profsh.Dump
---@field view profsh.Trace The threads of this dump alone.
---@field name string

--- A reader of dumps gives their threads twice: as the snapshot `threads`, and as a `clock` kind
--- that adds up over the dumps. Returns whether the trace has that pair, and nothing else.
---@param trace profsh.Trace
---@return boolean
function dumps.is_series(trace)
  local info, events = trace:info({ events = false }), {}
  for _, kind in ipairs(info.kinds) do
    events[kind.name] = kind.events
  end
  return #info.kinds == 2 and events.threads ~= nil and events.threads == events.clock
end

---@param trace profsh.Trace
---@param input string
---@param section integer
---@return profsh.Dump
function dumps.one(trace, input, section)
  local view = trace:kind("threads"):metric("threads"):section(section)
  return {
    view = view:where(("input == %q"):format(input)),
    name = ("section %d of %s"):format(section, input),
  }
end

--- The latest dumps that the view keeps a thread of, oldest first, and the number of all dumps.
---@param trace profsh.Trace
---@return profsh.Dump[]
---@return integer
function dumps.latest(trace)
  if not dumps.is_series(trace) then
    return { { view = trace:kind("threads"):metric("threads"), name = "the dump" } }, 1
  end
  local inputs, position = trace:info({ events = false }).inputs, {}
  for index, input in ipairs(inputs) do
    position[input.path] = index
  end
  local clock = trace:kind("clock"):metric("samples")
  local found = clock:group("input", "section"):add("position", function(row)
    return position[row.input]
  end)
  found = found:sort("position", "section")
  local latest = {}
  for index = math.max(1, #found - DUMPS_COMPARED + 1), #found do
    local row = found[index]
    table.insert(latest, dumps.one(trace, row.input, row.section))
  end
  return latest, #found
end

--- Those of the fields that the view has.
---@param view profsh.Trace
---@param ... string
---@return string[]
function dumps.fields(view, ...)
  local fields = {}
  for _, field in ipairs({ ... }) do
    if view:has(field) then
      table.insert(fields, field)
    end
  end
  return fields
end

local function is_one_of(frame, patterns)
  for _, pattern in ipairs(patterns) do
    if frame.name:find(pattern) then
      return true
    end
  end
  return false
end

local function is_idle(thread)
  if thread.owner or thread.status == "blocked" then
    return false
  end
  for _, frame in ipairs(thread.stack) do
    if is_one_of(frame, IDLE_FUNCTIONS) then
      return true
    end
  end
  return #thread.stack == 0
end

--- The innermost function that is not just a way of waiting.
local function place_of(stack)
  for index = #stack, 1, -1 do
    if index == 1 or not is_one_of(stack[index], WAITING_FUNCTIONS) then
      return stack[index].name
    end
  end
end

--- Lines are left out, so that a thread in an endless loop has the same key each time.
local function key_of(thread)
  local parts = { thread.tid or "", thread.thread or "", thread.status or "" }
  for _, frame in ipairs(thread.stack) do
    table.insert(parts, frame.name)
  end
  return table.concat(parts, "\n")
end

local function threads_of(dump)
  local view = dump.view:where("tid ~= nil")
  return view:rows(
    dumps.fields(view, "tid", "thread", "status", "lock", "owner", "cpu_used"),
    "stack"
  )
end

--- The threads of the last dump that are not idle, by their keys.
local function busy_threads(dump)
  local busy = {}
  for _, thread in ipairs(threads_of(dump)) do
    if not is_idle(thread) then
      busy[key_of(thread)] = {
        dumps = 1,
        tid = thread.tid,
        thread = thread.thread,
        status = thread.status,
        lock = thread.lock,
        owner = thread.owner,
        at = place_of(thread.stack),
        last_cpu = thread.cpu_used,
      }
    end
  end
  return busy
end

--- The threads that are not idle and have had the same status and stack in the latest dumps.
--- `dumps` is in how many, and `cpu_used` is the CPU time that the thread used meanwhile.
---@param latest profsh.Dump[] Two or more, with the field `tid`.
---@return profsh.Table
function dumps.stuck(latest)
  local busy = busy_threads(latest[#latest])
  for age = 1, #latest - 1 do
    for _, earlier in ipairs(threads_of(latest[#latest - age])) do
      local thread = busy[key_of(earlier)]
      if thread and thread.dumps == age then
        thread.dumps = age + 1
        thread.cpu_used = thread.last_cpu
          and earlier.cpu_used
          and thread.last_cpu - earlier.cpu_used
      end
    end
  end
  local rows = {}
  for _, thread in pairs(busy) do
    if thread.dumps >= math.min(#latest, DUMPS_UNTIL_STUCK) then
      table.insert(rows, thread)
    end
  end
  local units = { tid = "number", owner = "number", cpu_used = "ns" }
  local columns = { { "dumps", "count" } }
  for _, field in
    ipairs(
      dumps.fields(latest[#latest].view, "cpu_used", "tid", "owner", "thread", "status", "lock")
    )
  do
    table.insert(columns, { field, units[field] or "text" })
  end
  table.insert(columns, { "at", "text" })
  return profsh.table({ columns = columns, rows = rows }):sort("-dumps", "tid")
end

return dumps
