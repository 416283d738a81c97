--- Sums by any key: a field, an expression, or a ready-made one.
-- Ready-made keys: threads, processes, cores, seconds, sections, inputs, sizes (rounded up to a
-- power of 4) and durations (rounded up to a power of 10).
-- @option --key EXPRESSION...   Such as threads, file, or 'size > 1MiB'
-- @option --add COLUMN...   NAME=AGGREGATE, such as 'p99=quantile(size, 0.99)'

--- Returns the given fields that the trace has. If it has none, returns the first field, so that
--- the query fails with an error that names it.
local function any_of(...)
  local present = {}
  for _, field in ipairs({ ... }) do
    if trace:has(field) then
      table.insert(present, field)
    end
  end
  return #present > 0 and present or { (...) }
end

--- The ready-made keys. `in_order` is the column to sort by, for keys that have a natural order.
local READY = {
  threads = any_of("tid", "thread"),
  processes = any_of("pid", "process"),
  cores = { "core", in_order = "core" },
  seconds = { { second = "time // 1s" }, in_order = "second" },
  sections = { "section", in_order = "section" },
  inputs = { "input" },
  sizes = { { size_up_to = "ceil_pow(size, 4)" }, in_order = "size_up_to" },
  durations = { { duration_up_to = "ceil_pow(duration, 10)" }, in_order = "duration_up_to" },
}

if #opts.key == 0 and not trace:has(READY.threads[1]) then
  local keys = trace:info().fields
  table.insert(keys, "'leaf()'")
  profsh.usage("this trace has no threads, so give a --key, such as " .. table.concat(keys, " or "))
end

local columns = {}
for _, key in ipairs(#opts.key > 0 and opts.key or { "threads" }) do
  local expressions = READY[key] or { key }
  if not READY[key] and trace:has(key) then -- such as span-id, which would read as a subtraction
    expressions = { { [key] = ("field(%q)"):format(key) } }
  end
  table.move(expressions, 1, #expressions, #columns + 1, columns)
end
for _, addition in ipairs(opts.add) do
  local name, expression = addition:match("^%s*([%w_]+)%s*=([^=].*)$")
  table.insert(columns, name and { [name] = expression } or addition)
end

local rows = trace:group(columns)
local ready = #opts.key == 1 and READY[opts.key[1]]
if ready and ready.in_order then
  show(rows:sort(ready.in_order), nil, { limit = 200 })
else
  show(rows, nil, { limit = 40 })
end
