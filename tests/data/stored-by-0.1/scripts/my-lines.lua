--- The source lines that cost most.
-- `total` adds what the line calls. Inlined code counts at its own lines; with --inlines off, at
-- the line that calls it. Code without lines has one row for each function.
local places = require("annotate.places")

local costs, layout = places.costs(places.with_inlines(trace), places.line_key)
local rows, has_lines = {}, false
for index, cost in ipairs(costs) do
  local frame = cost.frame
  has_lines = has_lines or frame.line ~= nil
  rows[index] = {
    self = cost.self,
    total = cost.total,
    name = frame.name,
    place = places.spell(frame),
    file = frame.file,
    line = frame.line,
  }
end
if #rows > 0 and not has_lines then
  local advice = #trace:info().modules > 0 and "; native code needs -g (see `profsh symbols`)" or ""
  profsh.note("the trace has no source lines" .. advice)
end
local file, line = { "file", "text", detail = true }, { "line", "number", detail = true }
show(places.table(rows, layout, "name", "place", file, line), nil, { limit = 25 })
