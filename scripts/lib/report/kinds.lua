-- The report's sections on each kind of event. Memory, locks, I/O and heap dumps have their own
-- sections, and any other kind gets a table of its top functions.
local has_metric = require("profsh.scripts.common.has_metric")

local kinds = {}

local function section(name)
  return require("profsh.scripts.report." .. name)
end

local function show_functions(view, kind, is_current)
  local rows = not is_current and view:functions()
  if rows and #rows > 0 then
    show(rows, "Kind " .. kind.name, { limit = 5 })
  end
end

local function show_exceptions(view)
  local rows = view:group("type"):select({ exceptions = "total" }, "type")
  show(rows, "Exceptions", { limit = 5 })
end

local function show_waits(view, kind, is_current)
  if kind.name == "waits" then -- mostly idle threads, so they are no contention
    return show_functions(view, kind, is_current)
  end
  section("locks").show(view)
end

local function show_threads(view, kind, is_current)
  if view:metric("threads"):has("deadlock") then
    section("dump").show_all_deadlocks(view)
  else
    show_functions(view, kind, is_current)
  end
end

local function show_memory(view, kind)
  section("memory").show(view, has_metric(kind, "alloc_bytes"))
end

local function show_io(view)
  section("io").show(view)
end

--- These sections count single events, which a difference of two traces does not have.
local function unless_difference(name)
  return function(view, kind, is_current)
    if view:info({ events = false }).difference then
      return show_functions(view, kind, is_current)
    end
    section(name).show(view)
  end
end

local function show_nothing() end

--- The first metric that a kind has decides how it is shown.
local SECTIONS = {
  { "alloc_bytes", show_memory },
  { "live_count", show_memory },
  { "wait", show_waits },
  { "io_time", show_io },
  { "off_cpu", unless_difference("waits") },
  { "on_cpu", show_nothing }, -- it has no stacks
  { "syscall_time", unless_difference("syscalls") },
  { "exceptions", show_exceptions },
  { "threads", show_threads },
  { "gc_time", show_nothing }, -- the report leads with it
}

local function show_kind(trace, kind, is_current)
  local show_section = show_functions
  for _, entry in ipairs(SECTIONS) do
    if has_metric(kind, entry[1]) then
      show_section = entry[2]
      break
    end
  end
  show_section(trace:kind(kind.name), kind, is_current)
end

--- A JVM records a hundred types of event that no section knows. Those are only counted.
local function show_others(others)
  table.sort(others, function(a, b)
    if a.is_jdks ~= b.is_jdks then
      return b.is_jdks -- a program's own events come first
    end
    return a.events > b.events or a.events == b.events and a.kind < b.kind
  end)
  local rows = profsh.table({ columns = { { "events", "count" }, "kind" }, rows = others })
  show(rows, "Other events: `profsh events --event KIND` lists them", { limit = 5 })
end

--- Whether an earlier kind has estimated the same bytes: a JVM may sample allocations in two ways.
local function repeats_allocations(kind, shown)
  return kind.name == "tlab" and shown.heap
end

--- Whether the kind is one of the tracepoints that the sections on waits and calls are made from.
local function is_raw_material(trace, kind)
  return kind.name:find("^sched:") and trace:has("off_cpu")
    or kind.name:find("syscalls:sys_") and trace:has("syscall_time")
end

---@param trace profsh.Trace
function kinds.show(trace)
  local info, others, shown = trace:info(), {}, {}
  for _, kind in ipairs(info.kinds) do
    if has_metric(kind, "event_count") then
      local is_jdks = kind.name:find("^jdk%.") ~= nil
      table.insert(others, { kind = kind.name, events = kind.events, is_jdks = is_jdks })
    elseif
      kind.events > 0
      and #kind.metrics > 0
      and not repeats_allocations(kind, shown)
      and not is_raw_material(trace, kind)
    then
      shown[kind.name] = true
      -- The view may choose by a field or a metric that this kind lacks.
      local _, problem = profsh.if_applicable(show_kind, trace, kind, kind.name == info.kind)
      if problem then
        profsh.note(("the kind %s is left out: %s"):format(kind.name, problem))
      end
    end
  end
  if #others > 0 then
    show_others(others)
  end
  if #info.inputs == 1 and trace:has("heap_dump") and not info.difference then
    section("suspects").show(trace)
  end
end

return kinds
