-- The content of charts over time: which lanes they have, and how long a step is.
local format = require("profsh.format")

local charts = {}

---@class profsh.Chart
---@field lanes profsh.Lane[]
---@field kind string of the events
---@field step integer in nanoseconds

---@class profsh.Lane
---@field name string
---@field trace profsh.Trace
---@field peak? string

local MOST_STEPS = 300
--- With fewer events in a step than this, a chart shows mostly chance.
local EVENTS_IN_A_STEP, FEWEST_STEPS = 8, 50

---@param trace profsh.Trace
---@return integer
function charts.step(trace)
  local wanted = trace:info().events // EVENTS_IN_A_STEP
  return trace:time_step(math.min(math.max(wanted, FEWEST_STEPS), MOST_STEPS))
end

--- The bytes that are live, if frees were recorded, and those allocated.
---@param trace profsh.Trace
---@return profsh.Chart
function charts.memory(trace)
  local info = trace:metric("alloc_bytes"):info({ events = false })
  if #info.inputs == 1 then
    trace = trace:kind(info.kind) -- live_bytes alone might choose another kind
  end
  local allocated = trace:metric("alloc_bytes")
  local lanes = { { name = "Allocated", trace = allocated } }
  if allocated:has("freed") then
    local live = trace:metric("live_bytes")
    local time = live:peak()
    local peak = ("peak %s at %s"):format(
      format.bytes(live:at(time):total()),
      format.duration(time)
    )
    table.insert(lanes, 1, { name = "Live", trace = live, peak = peak })
  end
  return { lanes = lanes, kind = info.kind, step = charts.step(allocated) }
end

return charts
