--- The few objects that hold most of a Java heap: what they hold, and what keeps them alive.
-- A suspect is an object, or many of one class, without which much of the heap would be freed.
-- @option --min PERCENT = 10%   The minimum share of the reachable heap that a suspect holds
-- @needs heap_dump
local suspects = require("profsh.scripts.report.suspects")
local format = profsh.format

local heap = require("profsh.scripts.common.whole_heap")(trace)
local found, total = suspects.find(heap, opts.min)

local function amount(suspect)
  return ("%s, %s of the heap"):format(
    format.bytes(suspect.retained),
    format.percent(suspect.retained / total)
  )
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

local function explain_object(suspect, title)
  local object = suspect.object
  local path = assert(object:path())
  show(("%s keeps alive %s.\n%s"):format(object, amount(suspect), advice(object, path)), title)
  show(object:retained_classes(), "What it holds", { limit = 5 })
  show(path, "Its path from a root")
end

local function explain_class(suspect, title)
  local text = "Many instances of %s together keep alive %s.\n"
    .. "No one object holds them all, so look at who refers to them."
  show(text:format(suspect.name, amount(suspect)), title)
  show(heap:paths(suspect.name):invert():tree(), "What refers to them", { limit = 12 })
end

show(suspects.table(found, total), "Suspects")
if #found == 0 then
  profsh.note(("nothing holds %s of the heap; try a lower --min"):format(format.percent(opts.min)))
end
if opts.for_people then
  for index, suspect in ipairs(found) do
    local explain = suspect.object and explain_object or explain_class
    explain(suspect, "Suspect " .. index)
  end
end
