--- Who allocates memory: by the first caller outside the allocator, and by size or type.
-- To look past a wrapper of your own, --hide it. Size classes are powers of 4.
-- @needs alloc_bytes
local allocated = require("report.memory").of(trace, "alloc")

show(allocated:by_caller(), "By caller", { limit = 20 })
if allocated.view:has("size") then
  show(allocated:by("size_up_to", "ceil_pow(size, 4)"):sort("size_up_to"), "By size")
end
if allocated.view:has("type") then
  show(allocated:by("type"), "By type", { limit = 15 })
end
