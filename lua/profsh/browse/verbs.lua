-- The keys that change the view. Each calls a verb of the API.
local path = require("profsh.script.search_path")
local subjects = require("profsh.browse.subjects")
local threads = require("profsh.browse.tabs.threads")

---@type table<string, fun(browser: profsh.Browser)>
local verbs = {}

local GROUPINGS = { "module", "class", "package", "method", "file", "line", "address" }
local NO_GROUPING = "function"

local function apply(browser, view, verb, ...)
  browser.on_work()
  browser:change_view(view:with(verb, ...))
end

for _, verb in ipairs({ "focus", "hide", "exclude", "include", "prune" }) do
  verbs[verb] = function(browser)
    local subject = browser.page:subject()
    local matcher = subject and subjects.matcher(browser.view.trace, subject)
    if not matcher then
      return browser:say(("Select a function to %s."):format(verb))
    end
    if verb == "focus" then
      browser.subject = subject
    end
    apply(browser, browser.view, verb, matcher)
  end
end

function verbs.fold_recursion(browser)
  apply(browser, browser.view, "fold_recursion")
end

function verbs.thread(browser)
  if browser.tab == threads then
    return browser.page:press("enter")
  end
  local view = browser.view:without("thread")
  browser.on_work()
  local rows = threads.rows(view)
  browser:offer("Keep a thread", rows, function(row)
    apply(browser, view, threads.verb_for(rows, row))
  end)
end

function verbs.metric(browser)
  local view = browser.view:without("metric")
  browser:offer_words("Choose what is summed", "metric", view.trace:info().metrics, function(name)
    apply(browser, view, "metric", name)
  end)
end

function verbs.kind(browser)
  local view, names = browser.view:without("metric"):without("kind"), {}
  for index, kind in ipairs(view.trace:info().kinds) do
    names[index] = kind.name
  end
  browser:offer_words("Choose a kind of event", "kind", names, function(name)
    apply(browser, view, "kind", name)
  end)
end

function verbs.by(browser)
  local view, keys = browser.view:without("by"), { table.unpack(GROUPINGS) }
  if view ~= browser.view then
    table.insert(keys, 1, NO_GROUPING)
  end
  browser:offer_words("Group the frames", "by", keys, function(key)
    if key == NO_GROUPING then
      return browser:change_view(view)
    end
    apply(browser, view, "by", key)
  end)
end

local function is_inlined(frame)
  return frame.inlined
end

function verbs.inlines(browser)
  local view = browser.view
  if view.verb == "inlines" then
    return browser:change_view(view:without("inlines"))
  end
  apply(browser, view, "inlines", #view.trace:frames(is_inlined) == 0)
end

function verbs.where(browser)
  browser:ask("Keep events where: ", function(expression)
    apply(browser, browser.view, "where", expression)
  end)
end

function verbs.apply(browser)
  browser:ask(
    ("Apply the view (%s): "):format(table.concat(path.names("views"), ", ")),
    function(name)
      apply(browser, browser.view, "apply", name)
    end
  )
end

return verbs
