-- The cost of each thread.
local List = require("profsh.browse.list")
local error_kinds = require("profsh.error_kinds")
local lua_code = require("profsh.browse.lua_code")
local sections = require("profsh.browse.sections")

local tab = { name = "Threads" }

--- The fields that tell threads apart. Two runs give their threads different ids, so a difference
--- goes by names alone.
local function fields_of(view)
  local fields = {}
  if view:info().difference and view.trace:has("thread") then
    return { "thread" }
  end
  for _, field in ipairs({ "tid", "thread" }) do
    if view.trace:has(field) then
      table.insert(fields, field)
    end
  end
  return fields[1] and fields or error_kinds.raise("not_applicable", "the trace has no threads")
end

---@param view profsh.BrowserView
---@return profsh.Table
function tab.rows(view)
  return view.trace:group(fields_of(view))
end

local function is_unique(rows, field, value)
  local values, count = rows:values(field), 0
  for index = 1, #rows do
    count = count + (values[index] == value and 1 or 0)
  end
  return count == 1
end

--- The verb and argument that keep just the events of this row, by its name if that is enough.
---@param rows profsh.Table
---@param row table
---@return string, string|integer
function tab.verb_for(rows, row)
  local is_plain_name = row.thread and row.thread:find("^[^/%d-]")
  if is_plain_name and is_unique(rows, "thread", row.thread) then
    return "thread", row.thread
  elseif row.tid and row.tid >= 0 and is_unique(rows, "tid", row.tid) then
    return "thread", row.tid
  end
  local conditions = {}
  for _, column in ipairs(rows.columns) do
    if column.name == "tid" or column.name == "thread" then
      table.insert(conditions, ("%s == %q"):format(column.name, row[column.name]))
    end
  end
  return "where", table.concat(conditions, " and ")
end

function tab.open(browser, view)
  local rows = tab.rows(view)
  local page = List.new({ sections.of_table(rows) })
  page.hint = "Enter keep this thread"
  page.code = ("show(view:group(%s))"):format(lua_code.arguments(fields_of(view)))
  function page.actions.enter(row)
    if #rows > 0 then
      browser.on_work()
      browser:change_view(view:with(tab.verb_for(rows, row)), browser.tabs[1])
    end
  end
  return page
end

return tab
