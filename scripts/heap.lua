--- The classes of a Java heap dump, by the memory that their objects take.
-- Every object counts, reachable or not. A class's `retained_bytes` is what would be freed with
-- all of its instances, so these overlap; `garbage` is what no root reaches.
-- --include and --exclude choose classes, and --by package groups them.
-- @flag --retained     Add retained sizes, and tell garbage apart; this builds the object graph
-- @option --base TRACE   Show what grew since this earlier dump
-- @flag --allow-damaged   Compare with --base even if data was lost from a dump
-- @needs heap_dump
local function classes_of(dump)
  return dump:classes({ retained = opts.retained })
end

--- Classes of one name from several loaders cannot be paired between dumps, so they are added up.
local function growth(new, old)
  local rows, by_name, columns = {}, {}, {}
  for sign, classes in pairs({ [1] = new, [-1] = old }) do
    for _, class in ipairs(classes) do
      if not by_name[class.name] then
        by_name[class.name] = { name = class.name }
        table.insert(rows, by_name[class.name])
      end
      local row = by_name[class.name]
      for column, value in pairs(class) do
        row[column] = column == "name" and value or (row[column] or 0) + sign * value
      end
    end
  end
  for index, column in ipairs(new.columns) do
    columns[index] = { column.name, column.unit }
  end
  local facts =
    { metric = "shallow_bytes", unit = "bytes", total = new.facts.total - old.facts.total }
  local changes = profsh.table({ columns = columns, rows = rows, facts = facts })
  return changes:sort("-" .. columns[1][1], "name"):filter(function(row)
    return row.count ~= 0 or row.shallow_bytes ~= 0 or (row.retained_bytes or 0) ~= 0
  end)
end

if opts.base then
  local new, old = classes_of(trace), classes_of(opts.base)
  if not opts.allow_damaged then
    require("profsh.scripts.common.runs").refuse_damaged({ opts.base, trace })
  end
  show(growth(new, old), "Growth since the base", { limit = 25 })
else
  show(classes_of(trace), nil, { limit = 25 })
end
