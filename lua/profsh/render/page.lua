-- What the pictures of a page share. Each is an element that holds its data as JSON, and a script
-- in lua/profsh/render/assets draws it.
local core = require("profsh.core")
local escape = require("profsh.escape")
local format = require("profsh.format")
local function_key = require("profsh.trace.function_key")

local page = {}

--- Names are shortened once they would take more than this in one picture.
local NAME_BYTES = 1500000

---@param name string
---@return string
function page.asset(name)
  return assert(require("profsh.embedded").read("lua/profsh/render/assets/" .. name))
end

---@param name string of the widget, as its script registers it
---@param data table
---@param content? string markup within it
---@return string
function page.widget(name, data, content)
  local json = core.json.encode(data):gsub("<", "\\u003c")
  local template =
    '<div class="%s" data-widget="%s"><script type="application/json">%s</script>%s</div>'
  return template:format(name, name, json, content or "<noscript>This needs JavaScript.</noscript>")
end

--- Numbers functions from 0, so that a picture holds each name once.
---@class profsh.FunctionList
---@field private numbers table<string, integer>
---@field private names string[]
---@field private modules string[]
local FunctionList = {}
FunctionList.__index = FunctionList

---@return profsh.FunctionList
function page.function_list()
  return setmetatable({ numbers = {}, names = {}, modules = {} }, FunctionList)
end

---@param name string
---@param signature? string
---@param module? string
---@return integer
function FunctionList:number(name, signature, module)
  local key = function_key(name, signature, module)
  if not self.numbers[key] then
    self.numbers[key] = #self.names
    table.insert(self.names, escape.terminal(name))
    local details = signature and module and signature .. " " .. module or signature or module
    table.insert(self.modules, format.shorten(escape.terminal(details or ""), 100))
  end
  return self.numbers[key]
end

local function size_within(names, longest)
  local size = 0
  for _, name in ipairs(names) do
    size = size + math.min(#name, longest)
  end
  return size
end

--- `names`, and in `details` each one's signature and module.
---@return table
function FunctionList:data()
  local longest = 2048
  while longest > 32 and size_within(self.names, longest) > NAME_BYTES do
    longest = longest // 2
  end
  for index, name in ipairs(self.names) do
    self.names[index] = format.shorten(name, longest)
  end
  return { names = self.names, details = self.modules }
end

return page
