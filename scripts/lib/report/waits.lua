-- The report's section on the time that threads did not run, which `waits` shares.
local blocking = require("profsh.scripts.common.blocking")
local note_clipped = require("profsh.scripts.common.note_clipped")

local waits = {}

--- The waits in which a thread could not go on. That leaves out preemptions, and the kernel's own
--- threads while they have no work.
---@param view profsh.Trace
---@return profsh.Trace
function waits.blocked(view)
  if view:has("state") then
    view = view:where('state ~= "R" and state ~= "I"')
  end
  return blocking.with_call(blocking.with_caller(view))
end

--- The time of waits by these fields, and their number where that is known.
---@param view profsh.Trace
---@param keys string[]
---@return profsh.Table
function waits.by(view, keys)
  local info = view:info({ events = false })
  local columns, sums = { { [info.metric] = "total" } }, {}
  ---@cast columns any[]
  if view:has("duration") then
    -- The metric wait_count would miss the waits that began before a range of time.
    sums.waits = info.units.wait_count and "sum(duration ~= nil and 1 or wait_count)"
    sums.longest = "max(duration)"
    table.insert(columns, sums.waits and "waits" or { waits = "events" })
    table.insert(columns, "longest")
  elseif info.units.wait_count then
    sums.waits = "sum(wait_count)"
    table.insert(columns, "waits")
  end
  table.move(keys, 1, #keys, #columns + 1, columns)
  return view:group(keys, sums):select(table.unpack(columns))
end

---@param trace profsh.Trace
function waits.show(trace)
  local rows = waits.by(waits.blocked(trace:metric("off_cpu")), { "call", "caller" })
  if #rows > 0 then
    note_clipped(trace:metric("off_cpu"), "waits")
    show(rows, "Where threads blocked: `profsh waits` has more", { limit = 5 })
  end
end

return waits
