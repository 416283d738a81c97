--- Input and output: time, calls and bytes, by file, by operation and by stack.
-- Try --sort read_bytes, or --where 'failed == 1'.
-- @needs io_time
local files = require("report.io")

for _, part in ipairs({ { "file", "By file" }, { "op", "By operation" } }) do
  if trace:metric("io_time"):has(part[1]) then
    show(files.by(trace, part[1]), part[2], { limit = 15 })
  end
end
show(files.by(trace, "stack"), "By stack", { limit = 15 })
