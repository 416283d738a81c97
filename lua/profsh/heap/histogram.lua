-- trace:classes(): the histogram of a heap dump, with the view's filters and renamings applied to
-- the class names.
local arguments = require("profsh.arguments")
local dumps = require("profsh.heap.dumps")
local matchers = require("profsh.trace.matchers")
local tables = require("profsh.table")
local trace_state = require("profsh.trace.state")

local ON_NAMES =
  { by = true, exclude = true, focus = true, hide = true, include = true, rename = true }

--- The view's verbs, first to last. Sections have already chosen the dump.
local function verbs_of(trace)
  local verbs, verb = {}, trace_state.of(trace).last_verb
  while verb do
    if ON_NAMES[verb.name] then
      table.insert(verbs, 1, verb)
    elseif verb.name ~= "section" then
      local known = table.concat(arguments.keys(ON_NAMES), ", ")
      arguments.fail("%s does not apply to a histogram of classes; these do: %s", verb.name, known)
    end
    verb = verb.earlier
  end
  return verbs
end

--- The row that each class goes into, by the class's name. The names pass through the verbs as the
--- frames of a trace. A class that is filtered out has no entry.
local function groups_of(classes, verbs)
  local builder = require("profsh.trace.builder").new({ metrics = { row = "count" } })
  for index, class in ipairs(classes) do
    local frame = { name = class.name, class = class.name } ---@type table
    builder:add({ frame }, { row = index })
  end
  local _ <close> = matchers.excuse_unmatched() -- the view itself has reported those
  local view, groups = builder:finish(), {}
  for _, verb in ipairs(verbs) do
    view = view[verb.name](view, table.unpack(verb.values))
  end
  for event in view:events() do
    groups[classes[event.row].name] = event.stack[1] and event.stack[1].name
  end
  return groups
end

--- The retained sizes of a group's classes overlap and cannot be added, so the group's size is
--- taken from the dominator tree.
local function retained_by_group(heap, groups)
  local grouped = heap:dominators():by(function(frame)
    local is_class_object = frame.name ~= frame.class
    return groups[is_class_object and "(class objects)" or frame.name] or "(filtered out)"
  end)
  local retained = {}
  for _, row in ipairs(grouped:functions()) do
    retained[row.name] = row.total
  end
  return retained
end

local function add_up(classes, groups)
  local rows, by_name = {}, {}
  for _, class in ipairs(classes) do
    local name = groups[class.name]
    if name and not by_name[name] then
      by_name[name] = { name = name }
      table.insert(rows, by_name[name])
    end
    for column, value in pairs(name and class or {}) do
      if column ~= "name" then
        by_name[name][column] = (by_name[name][column] or 0) + value
      end
    end
  end
  return rows
end

---@param trace profsh.Trace
---@param options? table
---@return profsh.Table
return function(trace, options)
  local is_retained = type(options) == "table" and options.retained
  local heap, verbs = dumps.chosen(trace, not is_retained), verbs_of(trace)
  local classes = heap:classes(options)
  if #verbs == 0 then
    return classes
  end
  local groups = groups_of(classes, verbs)
  local rows, total, columns = add_up(classes, groups), 0, {}
  local retained = is_retained and retained_by_group(heap, groups)
  for _, row in ipairs(rows) do
    total = total + row.shallow_bytes
    row.retained_bytes = retained and (retained[row.name] or 0) or nil
  end
  for index, column in ipairs(classes.columns) do
    columns[index] = { column.name, column.unit, share = column.share }
  end
  local facts = { metric = "shallow_bytes", unit = "bytes", total = total }
  return tables
    .build({ columns = columns, rows = rows, facts = facts })
    :sort("-" .. columns[1][1], "name")
end
