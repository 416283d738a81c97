--- What holds most of a Java heap, what it holds, and what keeps it alive.
-- A suspect is an object, or many of one class, without which much of the heap would be freed.
-- Class loaders that were closed, or that repeat one another, are suspects whatever their size.
-- @option --min PERCENT = 10%   The minimum share of the reachable heap, or of its growth
-- @option --base TRACE   Rank by growth since this earlier dump
-- @flag --allow-damaged   Compare with --base even if data was lost from a dump
-- @needs heap_dump
local search = require("profsh.scripts.suspects.search")
local suspects = require("profsh.scripts.report.suspects")
local whole_heap = require("profsh.scripts.common.whole_heap")
local format = profsh.format

local heap = whole_heap(trace)
local found, total, growth
if opts.base then
  local base = whole_heap(opts.base)
  if not opts.allow_damaged then
    require("profsh.scripts.common.runs").refuse_damaged({ opts.base, trace })
  end
  found, growth = require("profsh.scripts.suspects.growth")(heap, base, opts.min)
  total = heap:reachable_bytes()
else
  found, total = suspects.find(heap, opts.min)
end

local function amount(suspect)
  local share = format.percent(suspect.retained / total)
  local text = ("%s, %s of the heap"):format(format.bytes(suspect.retained), share)
  if suspect.growth then
    return ("%s and %s more than in the base"):format(text, format.bytes(suspect.growth))
  end
  return text
end

local function advice(object, path)
  local anchor = suspects.anchor(path)
  if anchor:find("^static ") then
    local field = anchor:gsub("^static", "static field")
    return ("It is reached through the %s. Clear that, or bound what it collects."):format(field)
  elseif #path == 1 and object.describes then
    return "Its static fields live as long as the class does. Clear or bound the large ones."
  elseif anchor:find("stack$") or anchor:find("thread") or anchor:find("JNI local") then
    return "A running thread holds it, in a variable or a thread-local; see `profsh threads`."
  end
  return ("The JVM or native code holds it (%s). Cut one reference on its path."):format(anchor)
end

local function largest_fields(object)
  local rows = {}
  for _, row in ipairs(object:refs()) do
    if row.object.dominator == object then
      table.insert(rows, { row.object.retained, row.reference, row.object })
    end
  end
  local columns =
    { { "retained_bytes", "bytes", share = object.retained }, "reference", { "object", "text" } }
  return profsh.table({ columns = columns, rows = rows }):sort("-retained_bytes", "reference")
end

local explain = {}

function explain.object(suspect, title)
  local object = suspect.example
  local path, classes = assert(object:path()), heap:retained_classes({ within = object })
  local lines = { ("%s keeps alive %s."):format(object, amount(suspect)), advice(object, path) }
  local main = search.main_class(classes, object.retained / 4)
  if main then
    local bytes, count = format.bytes(main.retained_bytes), format.count(main.count)
    table.insert(lines, 2, ("Of that, %s instances of %s hold %s."):format(count, main.name, bytes))
  end
  show(table.concat(lines, "\n"), title)
  local by_size = classes:sort("-shallow_bytes", "name")
  show(by_size:select("shallow_bytes", "count", "name"), "What it holds", { limit = 5 })
  if not object.is_container then
    show(largest_fields(object), "Its largest fields", { limit = 3 })
  end
  suspects.show_path(path, "Its path from a root")
end

function explain.instances(suspect, title)
  local text = "%s instances of %s together keep alive %s.\n"
    .. "No one object holds them all, so look at the fields that do."
  show(text:format(format.count(suspect.count), suspect.name, amount(suspect)), title)
  show(suspect.owners, "The fields that hold them", { limit = 8 })
  suspects.show_path(assert(suspect.example:path()), "The path to one of them")
end

function explain.loaders(suspect, title)
  local text = "Leaked class loaders: %s of %s, with %s classes, keep alive %s.\n%s\n"
    .. "They are held through %s. One object there keeps a whole loader alive."
  local reason = "They define the same classes, as after an application is deployed again."
  if suspect.closed > 0 then
    reason = ("%s of them have been closed."):format(format.count(suspect.closed))
  end
  local count, classes = format.count(suspect.count), format.count(suspect.classes)
  show(text:format(count, suspect.name, classes, amount(suspect), reason, suspect.held_by), title)
  suspects.show_path(assert(suspect.example:path()), "The path to one of them")
end

show(suspects.table(found, total, growth), growth and "Suspects by growth" or "Suspects")
if #found == 0 then
  local text = growth and "nothing accounts for %s of the growth" or "nothing holds %s of the heap"
  profsh.note(text:format(format.percent(opts.min)) .. "; try a lower --min")
end
if opts.for_people then
  for index, suspect in ipairs(found) do
    explain[suspect.kind](suspect, "Suspect " .. index)
  end
end
