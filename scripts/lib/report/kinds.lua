-- The report's sections on each kind of event: memory, locks, I/O and heap dumps have their own
-- sections, and any other kind gets a table of its top functions.
local kinds = {}

--- The module of the section for a kind that has this metric.
local SECTIONS = { alloc_bytes = "memory", wait = "locks", io_time = "io" }

local function show_kind(trace, kind, is_current)
  for _, metric in ipairs(kind.metrics) do
    local section = SECTIONS[metric.name] or SECTIONS[metric.alias]
    if section then
      require("profsh.scripts.report." .. section).show(trace:kind(kind.name))
      return
    elseif metric.name == "threads" and trace:metric("threads"):has("deadlock") then
      require("profsh.scripts.report.locks").show_deadlocks(trace)
      return
    end
  end
  local rows = not is_current and trace:kind(kind.name):functions()
  if rows and #rows > 0 then
    show(rows, "Kind " .. kind.name, { limit = 5 })
  end
end

---@param trace profsh.Trace
function kinds.show(trace)
  local info = trace:info()
  for _, kind in ipairs(info.kinds) do
    if kind.events > 0 and #kind.metrics > 0 then
      -- The view may choose by a field or a metric that this kind lacks.
      local _, problem = profsh.if_applicable(show_kind, trace, kind, kind.name == info.kind)
      if problem then
        profsh.note(("the kind %s is left out: %s"):format(kind.name, problem))
      end
    end
  end
  if #info.inputs == 1 and trace:has("heap_dump") and not info.difference then
    require("profsh.scripts.report.suspects").show(trace)
  end
end

return kinds
