--- Divides a profile into parts, so that each event lands in exactly one.
-- An event goes to the first part whose matcher is on its stack, and else to (rest).
-- @option --part PART...   LABEL=MATCHER, such as 'layout=/Reflow/'
-- @option --parts FILE   More parts, one per line: a label, a space, a matcher
-- @option --top N = 0   Also show each part's N hottest functions
--- In `module=libc` the word before the = is part of the matcher, not a label.
local PREFIXES = { name = true, module = true, class = true, file = true }

local parts = {}
for _, text in ipairs(opts.part) do
  local label, matcher = text:match("^([^/=][^=]*)=(.+)$")
  local is_labelled = label and not PREFIXES[label]
  table.insert(parts, is_labelled and { label, matcher } or { text, text })
end
for line in (opts.parts and profsh.read_text(opts.parts) or ""):gmatch("[^\n]+") do
  local label, matcher = line:match("^%s*([^#%s]%S*)%s*(.-)%s*$")
  if label then
    table.insert(parts, { label, matcher ~= "" and matcher or label })
  end
end
if #parts == 0 then
  profsh.usage("split needs --part LABEL=MATCHER, or --parts FILE")
end

local rows, rest = {}, trace
local function add_part(label, matcher, view)
  local row = { part = label, matcher = matcher, total = view:total(), events = view:info().events }
  row.functions = opts.top > 0 and view:functions():head(opts.top)
  table.insert(rows, row)
end
for _, part in ipairs(parts) do
  add_part(part[1], part[2], rest:include(part[2]))
  rest = rest:exclude(part[2])
end
add_part("(rest)", nil, rest)

local info = trace:info()
local facts =
  { metric = info.metric, quantity = info.quantity, unit = info.unit, total = trace:total() }
local columns =
  { "part", "matcher", { "total", info.unit, share = facts.total }, { "events", "count" } }
show(profsh.table({ columns = columns, rows = rows, facts = facts }))
if opts.top > 0 then
  for _, row in ipairs(rows) do
    show(row.functions, row.part)
  end
end
