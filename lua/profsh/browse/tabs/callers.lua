-- One function, with its callers above it and its callees below. The heaviest are nearest to it.
local List = require("profsh.browse.list")
local lua_code = require("profsh.browse.lua_code")
local sections = require("profsh.browse.sections")
local subjects = require("profsh.browse.subjects")

local tab = { name = "Callers" }

local CODE = 'show(view:callers(%s), "Callers")\nshow(view:callees(%s), "Callees")'

function tab.key(browser)
  return browser.subject and subjects.key(browser.subject)
end

local function butterfly(callers, middle, callees)
  local function row_at(index)
    local distance = index - #callers - 1
    if distance < 0 then
      return callers[-distance], index == 1 and "  ┌ " or "  ├ "
    elseif distance > 0 then
      return callees[distance], distance == #callees and "  └ " or "  ├ "
    end
    return middle, ""
  end
  return sections.of_rows(callers, #callers + 1 + #callees, function(index)
    local row, branch = row_at(index)
    return setmetatable({ [sections.BRANCH] = branch }, { __index = row })
  end)
end

function tab.open(browser, view)
  local middle = browser:function_in(view)
  if not middle then
    return List.of_text("The view has no functions.")
  end
  local callers, callees = view.trace:callers(middle), view.trace:callees(middle)
  local page = List.new({ butterfly(callers, middle, callees) })
  page.index, page.title = #callers + 1, "Callers above, callees below"
  local matcher = lua_code.literal(subjects.matcher(view.trace, middle))
  page.hint, page.code = "Enter follow  Backspace back", CODE:format(matcher, matcher)
  page.subject = page.row
  function page.actions.enter(row)
    browser:follow("subject", row)
  end
  function page.actions.back()
    browser:go_back("subject")
  end
  return page
end

return tab
