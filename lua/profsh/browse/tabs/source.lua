-- A function's source or instructions with their costs, as the script `annotate` shows them.
local List = require("profsh.browse.list")
local reports = require("profsh.browse.reports")
local subjects = require("profsh.browse.subjects")

local tab = { name = "Source" }

local CONTEXT_LINES = "20"

function tab.key(browser)
  local form = browser.shows_instructions and "instructions of " or "source of "
  return form .. (browser.subject and subjects.key(browser.subject) or "")
end

local function select_costliest(page)
  local rows, highest = page.sections[1].rows, 0
  for index, row in ipairs(rows or {}) do
    if math.abs(row.total or 0) > highest then
      page.index, highest = index, math.abs(row.total)
    end
  end
end

function tab.open(browser, view)
  local chosen = browser:function_in(view)
  if not chosen then
    return List.of_text("The view has no functions.")
  end
  local words = { "annotate", "--context", CONTEXT_LINES }
  if browser.shows_instructions then
    table.insert(words, "--asm")
  end
  for _, folder in ipairs(browser.source_dirs) do
    table.insert(words, "--source-dir=" .. folder)
  end
  table.move({ "--", subjects.pattern(chosen.name) }, 1, 2, #words + 1, words)
  local page = List.new(reports.run(browser, view, words))
  page.hint, page.code =
    browser.shows_instructions and "a source" or "a instructions", reports.code(words)
  function page.subject()
    return chosen
  end
  page.title, page.detail = subjects.spell(chosen), page.row_text
  select_costliest(page)
  return page
end

return tab
