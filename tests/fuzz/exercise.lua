-- Asks a loaded trace one question of each sort. The fuzzers and the allocation test share it.
local profsh = require("profsh")

local ROWS = 20

local function cells_as_text(rows)
  local cells = {}
  for _, row in ipairs(rows:head(ROWS)) do
    for _, column in ipairs(rows.columns) do
      cells[#cells + 1] = tostring(row[column.name])
    end
  end
  return table.concat(cells, " ")
end

local function first_of(iterator, state, control, spell)
  local parts = {}
  for item in iterator, state, control do
    parts[#parts + 1] = spell(item)
    if #parts == ROWS then
      break
    end
  end
  return table.concat(parts, " ")
end

local function name_length(frame)
  return #frame.name % 3 == 0 and frame.method or nil
end

--- Lua expressions on `trace`. Each returns a table, or a value that `tostring` shows whole.
local QUESTIONS = {
  "trace:functions()",
  "trace:edges({ recursion = true, roots = true })",
  "trace:callers('/a/'):sort('name')",
  "trace:hide('/e/'):depth(3):invert():stacks()",
  "trace:fold_recursion():inlines():by('line'):prune('/i/'):functions()",
  "trace:focus('/a/'):sequence('/a/', '/e/'):rename('/(a)/', '$1$1'):total()",
  "trace:label('mark', name_length):group('mark .. section', 'stack', { 'quantile(1, 0.5)' })",
  "trace:thread('/./'):from(1000):where('has(\"/a/\") or tid > 1'):rows('time', 'stack')",
  "trace:timeline((trace:info().last_time or 0) // 50 + 1)",
  "trace:during(trace:calls('/a/'):head(9)):functions()",
  "trace:at('peak'):total()",
  "trace:root('section'):base(trace:exclude('/x/'), { normalize = true }):functions()",
  "profsh.merge({ trace, trace }):info().events",
  "walk(trace:tree())",
  "events(trace)",
  "kinds(trace)",
  "trace:heap():classes({ retained = true })",
  "trace:heap():dominators():functions()",
  "trace:heap():duplicate_strings(5)",
  "trace:heap():threads()",
  "objects(trace:heap())",
}

for _, export in ipairs(require("profsh.core").exports) do
  table.insert(QUESTIONS, ("exported(trace, %q)"):format(export.name))
end

local helpers = { profsh = profsh, name_length = name_length }

function helpers.walk(root)
  local iterator, state, control = root:walk()
  return first_of(iterator, state, control, function(node)
    return node.name .. node.total .. tostring(node.frame.line)
  end)
end

function helpers.events(trace)
  return first_of(trace:events(), nil, nil, function(event)
    return tostring(event.stack)
  end)
end

--- The other questions see only the default kind of event.
function helpers.kinds(trace)
  local parts = {}
  for index, kind in ipairs(trace:info().kinds) do
    parts[index] = cells_as_text(trace:kind(kind.name):functions())
  end
  return table.concat(parts, " ")
end

--- The stacks are cut short first, since most formats write each stack in full.
function helpers.exported(trace, format)
  local file <close> = assert(require("profsh.system").scratch())
  require("profsh.core").write(trace:depth(8), format, file)
  assert(file:seek("set"))
  return file:read("a")
end

function helpers.objects(heap)
  return first_of(heap:objects(), nil, nil, function(object)
    object:value(10)
    return ("%s %d %d %d"):format(object.class, object.retained, #object:refs(), #object:path())
  end)
end

local compiled = {}
for index, question in ipairs(QUESTIONS) do
  compiled[index] = assert(load("local trace = ...; return " .. question, question, "t", helpers))
end

local function ask(question, trace)
  local answer = question(trace)
  return profsh.kind_of(answer) == "table" and cells_as_text(answer) or tostring(answer)
end

require("profsh.messages").report = function() end

--- Calls `take` with each question's success, and its answer or error. Returns the opened trace.
--- With `pick`, a number, only one question is asked, chosen by that number.
return function(path, options, take, pick)
  local is_open, trace = pcall(profsh.open, path, options)
  take(is_open, is_open and "open" or trace)
  for index, question in ipairs(is_open and compiled or {}) do
    if not pick or (index + pick) % #compiled == 0 then
      take(pcall(ask, question, trace))
    end
  end
  return is_open and trace or nil
end
