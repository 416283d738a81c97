--- What was never freed, by the stack that allocated it.
-- `--at peak` shows who held the memory when most was in use, and `--at 2s` at that moment. A
-- profile from a garbage collector shows what was live when it was written. --depth N merges long
-- stacks. Where the profiler cannot tell whether realloc moved a block, such blocks are shown
-- separately.
-- @needs live_bytes|live_count
local leaked, maybe_moved = require("profsh.scripts.report.memory").not_freed(trace)

local title = maybe_moved and "Certainly never freed, by " or "By "
show(leaked:by_caller(), title .. "caller", { limit = 10 })
show(leaked:by("stack"), title .. "stack", { limit = 10 })
if maybe_moved then
  show(maybe_moved:by_caller(), "Perhaps only moved by realloc, by caller", { limit = 10 })
  show(maybe_moved:by("stack"), "Perhaps only moved by realloc, by stack", { limit = 10 })
end
