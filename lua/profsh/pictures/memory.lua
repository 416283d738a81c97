-- The picture "memory": the bytes that are live, if frees were recorded, and those allocated.
local chart = require("profsh.pictures.chart")
local format = require("profsh.format")

local memory = {}

local function lanes_of(trace)
  local allocated = trace:metric("alloc_bytes")
  local lanes = { { name = "Allocated", trace = allocated, is_tall = true } }
  if allocated:has("freed") then
    local live = trace:metric("live_bytes")
    local time = live:peak()
    local peak = ("peak %s at %s"):format(
      format.bytes(live:at(time):total()),
      format.duration(time)
    )
    table.insert(lanes, 1, { name = "Live", trace = live, is_tall = true, peak = peak })
  end
  return lanes, chart.step(allocated)
end

function memory.plain(spec)
  local lanes, step = lanes_of(spec.trace)
  return lanes[1].trace:timeline(step)
end

function memory.html(spec)
  return chart.html(lanes_of(spec.trace))
end

return memory
