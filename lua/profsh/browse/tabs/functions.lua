-- The table of functions.
local List = require("profsh.browse.list")
local canvas = require("profsh.browse.canvas")
local sections = require("profsh.browse.sections")
local subjects = require("profsh.browse.subjects")

--- On a narrower screen, the names need the room of the column `recursive_calls`.
local WIDE_SCREEN = 110

local function shape_of(rows)
  local columns = {}
  for _, column in ipairs(rows.columns) do
    if column.name ~= "recursive_calls" or canvas.columns >= WIDE_SCREEN then
      table.insert(columns, column)
    end
  end
  return { columns = columns, facts = rows.facts }
end

local function open(browser, view, earlier)
  local rows = view:functions()
  local page = List.new({ sections.of_table(rows, shape_of(rows)) })
  page.index = subjects.position(rows, earlier and earlier:subject()) or page.index
  page.hint, page.code = "Enter callers", "show(view:functions())"
  function page.actions.enter()
    browser:switch_to(browser:tab_named("Callers"))
  end
  return page
end

---@type profsh.Tab
return { name = "Functions", open = open }
