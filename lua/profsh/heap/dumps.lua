-- Finds the heap dumps of a trace, and opens each once for all of the trace's views.
local arguments = require("profsh.arguments")
local core = require("profsh.core")
local heaps = require("profsh.heap.heap")
local trace_state = require("profsh.trace.state")

local dumps = {}

local LAST = arguments.LAST_SECTION
local open_heaps = setmetatable({}, { __mode = "v" })

--- The trace's dumps, as {input, path, section, last_section}.
local function list(trace)
  local found = {}
  for index, input in ipairs(core.inputs(trace)) do
    for _, section in ipairs(input.heap_dump_sections or {}) do
      local last = input.sections - 1
      table.insert(
        found,
        { input = index, path = input.path, section = section, last_section = last }
      )
    end
  end
  return found
end

local function open(trace, dump, only_classes)
  local key, state = core.heap_key(trace, dump.input) .. ":" .. dump.section, core.state(trace)
  local heap = open_heaps[key]
  if not heap then
    local handle, warnings = core.heap_open(trace, dump.input, dump.section, not only_classes)
    for index, warning in ipairs(warnings) do
      warnings[index] = dump.path .. ": " .. warning
      if state.strict then
        error(warnings[index], 0)
      end
      require("profsh.messages").report("warning", warnings[index])
    end
    heap = heaps.new(handle, dump, warnings, state.strict)
    open_heaps[key] = heap
  end
  state.heaps = state.heaps or {}
  state.heaps[key] = heap
  return heap
end

local function is_selected(dump, range)
  while range do
    local first = range.first == LAST and dump.last_section or range.first
    local last = range.last == LAST and dump.last_section or range.last
    if dump.section < first or dump.section > last then
      return false
    end
    range = range.earlier
  end
  return true
end

--- trace:heap()
---@param trace profsh.Trace
---@param only_classes? boolean Whether the caller will need no objects, which saves some memory.
---@return profsh.Heap
function dumps.chosen(trace, only_classes)
  local sections, all, chosen = trace_state.of(trace).sections, list(trace), nil
  for _, dump in ipairs(all) do
    if dump.input ~= all[1].input then
      arguments.fail("%s and %s each hold a heap dump; take one at a time", all[1].path, dump.path)
    end
    chosen = is_selected(dump, sections) and dump or chosen
  end
  if #all == 0 then
    local advice = "`jcmd PID GC.heap_dump FILE` writes one"
    require("profsh.error_kinds").raise(
      "not_applicable",
      "the trace holds no heap dump; " .. advice
    )
  end
  return open(
    trace,
    chosen or arguments.fail("the chosen sections hold no heap dump"),
    only_classes
  )
end

--- Replaces the contents of a trace that has no events with the dominator trees of its dumps.
---@param trace profsh.Trace
function dumps.become_dominators(trace)
  local handles = {}
  for index, dump in ipairs(list(trace)) do
    local heap = open(trace, dump)
    heaps.note_unseen_stacks(heap)
    handles[index] = heap.handle
  end
  local dominators <close> = core.heap_dominators(table.unpack(handles))
  core.become(trace, dominators)
  core.state(trace).is_bare_dump = nil
end

return dumps
