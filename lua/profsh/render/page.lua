-- The assets of a page, and its widgets: elements that hold their data as JSON, and that a script
-- in lua/profsh/render/assets draws.
local core = require("profsh.core")

local page = {}

---@param name string
---@return string
function page.asset(name)
  return assert(require("profsh.embedded").read("lua/profsh/render/assets/" .. name))
end

local function add_module(name, parts, is_added)
  if is_added[name] then
    return
  end
  is_added[name] = true
  local source = page.asset(name):gsub('\nimport %b{} from "%./([%w_.]+)";', function(imported)
    add_module(imported, parts, is_added)
    return ""
  end)
  table.insert(parts, (source:gsub("\nexport ", "\n")))
end

--- A JavaScript module after all that it imports, as one script. The modules then share a scope,
--- so no two of them may declare the same name.
---@param name string
---@return string
function page.script(name)
  local parts = {}
  add_module(name, parts, {})
  return table.concat(parts)
end

---@param name string of the widget, as assets/page.js knows it
---@param data table
---@return string
function page.widget(name, data)
  local json = core.json.encode(data):gsub("<", "\\u003c")
  local template = '<div class="%s" data-widget="%s"><script type="application/json">%s</script>'
    .. "<noscript>This needs JavaScript.</noscript></div>"
  return template:format(name, name, json)
end

return page
