--- What was never freed, by the stack that allocated it.
-- `--at peak` shows who held the memory at its height, and `--at 2s` at that moment. A profile
-- from a garbage collector shows what was live when it was written. --depth N merges long stacks.
-- @needs live_bytes
local live = require("report.memory").of(trace, "live")

show(live:by_caller(), "By caller", { limit = 10 })
show(live:by("stack"), "By stack", { limit = 10 })
