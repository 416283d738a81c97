-- A script's tables, trees and text. The script runs again for each view.
local List = require("profsh.browse.list")
local escape = require("profsh.escape")
local messages = require("profsh.messages")
local parse = require("profsh.cli.parse")
local path = require("profsh.script.search_path")
local reports = require("profsh.browse.reports")
local script = require("profsh.cli.script")

---@param text string the script's name or file, then its options and arguments
---@return profsh.Tab
return function(text)
  local words, open_quote = parse.split_words(text)
  local name = words[1] or ""
  if open_quote then
    messages.usage("the quote %s is not closed", open_quote)
  end
  local source = script.locate(name)
    or messages.usage("there is no script named %s%s", name, messages.hint(name, path.names()))
  local tab = { name = escape.terminal(source.name) }
  function tab.open(browser, view)
    local page = List.new(reports.run(browser, view, words))
    page.title, page.code = text, reports.code(words)
    return page
  end
  return tab
end
