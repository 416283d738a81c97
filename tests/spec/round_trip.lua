--- Checks that the trace, exported to pprof and reopened, has the same functions.
-- Their `file` may differ, as an export looks it up and `functions` does not.
-- @arg COPY   Where to save it
-- @flag --without-calls   Frames were hidden, after which an export does not count calls
trace:save(opts.copy, "pprof")
if trace:info().stacks ~= "arcs" then
  local copy = profsh.open(opts.copy)
  local before, after = trace:functions(), copy:functions()
  assert(copy:total() == trace:total() and #after == #before, "the total or the rows differ")
  local columns = {}
  for _, column in ipairs(before.columns) do
    if not (opts.without_calls and column.name:find("calls$")) then
      table.insert(columns, column)
    end
  end
  assert(after.facts.unit == before.facts.unit and #after.columns == #columns)
  for index, row in ipairs(before) do
    local other = after[index]
    for _, column in ipairs(columns) do
      if column.name ~= "file" and row[column.name] ~= other[column.name] then
        error(("%s of %s is %s"):format(column.name, row.name, other[column.name]))
      end
    end
  end
end
