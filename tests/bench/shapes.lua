-- Writes traces of a given shape: so many events, stacks, functions and threads. Each writer takes
-- a shape and the number of the input, and gives the file's bytes.
local hprof_writer = dofile("tests/spec/hprof_writer.lua")
local jfr_writer = dofile("tests/spec/jfr_writer.lua")

local shapes = {}

local function name_of(number)
  return number == 0 and "main" or "work" .. number
end

--- The numbers of a stack's functions, outermost first. main is 0.
local function functions_of(shape, stack)
  local count = shape.functions
  return { 0, stack // count % count + 1, stack * 7 % count + 1, stack % count + 1 }
end

--- Iterates over the events, with each one's stack and thread. Each input starts at another stack.
local function events_of(shape, input)
  local event = 0
  return function()
    event = event + 1
    if event <= shape.events then
      return event, (event + input * 37) % shape.stacks, event % shape.threads + 1
    end
  end
end

--- Trace events: every event enters and leaves each function of its stack.
function shapes.entries(shape, input)
  local lines = {}
  for event, stack, thread in events_of(shape, input) do
    local functions, time = functions_of(shape, stack), event * 10
    for depth, number in ipairs(functions) do
      local line = '{"ph":"X","pid":1,"tid":%d,"ts":%d,"dur":%d,"name":"%s"}'
      table.insert(lines, line:format(thread, time + depth, 10 - 2 * depth, name_of(number)))
    end
  end
  return "[" .. table.concat(lines, ",\n") .. "]\n"
end

local SWITCH = "sched:sched_switch: prev_comm=%s prev_pid=%d prev_prio=120 prev_state=%s ==> "
  .. "next_comm=%s next_pid=%d next_prio=120"

--- perf script: every event is a sample, and then a system call in which the thread sleeps.
function shapes.perf(shape, input)
  local lines = {}
  for event, stack, thread in events_of(shape, input) do
    local frames, name = {}, "thread" .. thread
    for _, number in ipairs(functions_of(shape, stack)) do
      table.insert(frames, 1, ("\t%x %s+0x0 (/bin/shop)\n"):format(number * 16, name_of(number)))
    end
    local function add(who, tid, moment, text, callers)
      local time = event * 100 + moment
      local line = "%s %d [000] %d.%06d: %s\n%s\n"
      table.insert(lines, line:format(who, tid, time // 1000000, time % 1000000, text, callers))
    end
    local callers = table.concat(frames)
    local waking = ("sched:sched_waking: comm=%s pid=%d prio=120 target_cpu=000"):format(
      name,
      thread
    )
    add(name, thread, 0, "1000 cpu-clock:", callers)
    add(name, thread, 1, "raw_syscalls:sys_enter: NR 0 (3, 0, 0, 0, 0, 0)", callers)
    add(name, thread, 2, SWITCH:format(name, thread, "S", "swapper", 0), callers)
    add("swapper", 0, 3 + event % 50, waking, "")
    add("swapper", 0, 60, SWITCH:format("swapper", 0, "R", name, thread), "")
    add(name, thread, 61, "raw_syscalls:sys_exit: NR 0 = 1", "")
  end
  return table.concat(lines)
end

local JFR_TYPES = jfr_writer.jdk_types(
  "jdk.GCPhasePause" .. jfr_writer.LASTING .. " gcId:int name:java.lang.String"
)

local function jfr_constants(shape)
  local constants = { { "java.lang.Class", 1, "shop/Cart" } }
  for thread = 1, shape.threads do
    table.insert(constants, { "java.lang.Thread", thread, "thread" .. thread, thread })
  end
  for number = 0, shape.functions do
    table.insert(constants, { "jdk.types.Method", number + 1, 1, name_of(number), "()V" })
  end
  for stack = 0, shape.stacks - 1 do
    local frames = {}
    for depth, number in ipairs(functions_of(shape, stack)) do
      table.insert(frames, 1, { number + 1, depth })
    end
    table.insert(constants, { "jdk.types.StackTrace", stack + 1, 0, #frames, frames })
  end
  return constants
end

--- JFR: every event samples, locks, reads, pauses and allocates. Every other one frees again.
function shapes.jfr(shape, input)
  local events = {}
  for event, stack, thread in events_of(shape, input) do
    local function add(type, moment, ...)
      table.insert(events, { type, event * 1000 + moment, thread, stack + 1, ... })
    end
    add("jdk.ExecutionSample", 0)
    add("jdk.JavaMonitorEnter", 100, event % 97 + 1, 1, stack * 8 + 8)
    add("jdk.SocketRead", 200, event % 89 + 1, "host" .. thread, 80, 512)
    add("jdk.GCPhasePause", 300, event % 83 + 1, event, "GC Pause")
    add("profiler.Malloc", 400, event * 4096, event % 1000 + 1)
    if event % 2 == 0 then
      add("profiler.Free", 500, event * 4096)
    end
  end
  return jfr_writer.chunk(JFR_TYPES, jfr_constants(shape), events)
end

--- A heap dump: every event is an object with a string, and every function a class. A stack is a
--- list of such objects, which a thread's frame holds.
function shapes.heap(shape, input)
  local LIST, THREAD, CLASSES, THREADS, LISTS, OBJECTS =
    0x50, 0x58, 0x100, 1 << 24, 1 << 28, 1 << 32
  local dump, members = hprof_writer.jdk17(), {}
  local list_fields = { { "elementData", "object" }, { "size", "int" } }
  dump:class(LIST, "java/util/ArrayList", { fields = list_fields })
  local serial = dump:class(THREAD, "java/lang/Thread", { fields = { { "name", "object" } } })
  for number = 0, shape.functions - 1 do
    dump:class(CLASSES + number * 8, "shop/Item" .. number, { fields = { { "label", "object" } } })
  end
  for event, stack in events_of(shape, input) do
    local id = OBJECTS + event * 64
    dump:instance(id, CLASSES + stack % shape.functions * 8, { label = id + 16 })
    dump:text(id + 16, "label" .. event // 2, 0)
    members[stack] = members[stack] or {}
    table.insert(members[stack], id)
  end
  for thread = 1, shape.threads do
    local id = THREADS + thread * 64
    dump:instance(id, THREAD, { name = id + 16 })
    dump:text(id + 16, "thread" .. thread, 0)
    dump:trace(thread, thread, { { serial, name_of(thread % shape.functions), 1 } })
    dump:add("B@I4I4", 0x08, id, thread, thread)
  end
  for stack, items in pairs(members) do
    local id = LISTS + stack * 64
    dump:instance(id, LIST, { elementData = id + 32, size = #items })
    dump:array(id + 32, hprof_writer.ARRAY, items)
    dump:add("B@I4I4", 0x03, id, stack % shape.threads + 1, 0)
  end
  return dump:end_dump()
end

return shapes
