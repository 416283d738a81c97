-- One object of a heap dump: its fields or elements, and the path to it from a root. Enter follows
-- a reference.
local List = require("profsh.browse.list")
local format = require("profsh.format")
local sections = require("profsh.browse.sections")

local tab = { name = "Object", ignores_view = true }

local LONGEST_TEXT = 200
local SHAPE = {
  columns = {
    { name = "retained", unit = "bytes" },
    { name = "field", unit = "text" },
    { name = "value", unit = "text" },
  },
}

function tab.key(browser)
  return browser.object
end

--- An object with its contents, if it is a string, a boxed number or an enum constant.
local function describe(heap, object)
  local value = nil
  if heap.layout.has_values and (not object.length or object.class == "char[]") then
    value = object:value(LONGEST_TEXT)
  end
  if type(value) == "string" then
    return ('%s "%s"'):format(object, value)
  elseif value ~= nil then
    return ("%s %s"):format(object, value)
  elseif object.length then
    return ("%s, length %s"):format(object, format.count(object.length))
  end
  return tostring(object)
end

local function row_of(heap, field, value)
  if type(value) ~= "table" then
    return { field = field, value = value == nil and "null" or tostring(value) }
  end
  return { field = field, value = describe(heap, value), retained = value.retained, object = value }
end

local function contents_of(heap, object)
  if object.length then
    return sections.of_rows(SHAPE, object.length, function(index)
      return row_of(heap, ("[%d]"):format(index - 1), object:get(index - 1))
    end)
  end
  local fields, names = object:fields(), {}
  for name in pairs(fields) do
    table.insert(names, name)
  end
  table.sort(names, function(a, b)
    return tostring(a) < tostring(b)
  end)
  return sections.of_rows(SHAPE, #names, function(index)
    return row_of(heap, tostring(names[index]), fields[names[index]])
  end)
end

local function path_to(heap, object)
  local steps = object:path() or {}
  return sections.of_rows(SHAPE, #steps, function(index)
    return row_of(heap, steps[index].reference, steps[index].object)
  end)
end

function tab.open(browser, view)
  local heap = view.trace:heap()
  local object = browser.object or heap:largest(1)[1]
  if not object then
    return List.of_text("The heap has no reachable objects.")
  end
  local contents, path = contents_of(heap, object), path_to(heap, object)
  contents.title = object.length and "Elements" or "Fields that are not null"
  path.title = "Shortest path from a root"
  local page = List.new({ contents, path })
  page.title = ("%s: %s, retains %s"):format(
    describe(heap, object),
    format.bytes(object.size),
    format.bytes(object.retained)
  )
  page.hint, page.detail = "Enter follow  Backspace back", page.row_text
  page.code = ('show(view:heap():object("0x%x"):fields())'):format(object.id)
  function page.subject()
    return { name = (page:row().object or object).class }
  end
  function page.actions.enter(row)
    if row.object then
      browser:follow("object", row.object)
    end
  end
  function page.actions.back()
    if not browser:go_back("object") then
      browser:show(browser:tab_named("Dominators"))
    end
  end
  page.actions.right, page.actions.left = page.actions.enter, page.actions.back
  return page
end

return tab
