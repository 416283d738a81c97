-- A trace as the browser has narrowed it, together with the Lua that repeats that. A view never
-- changes, so it keeps the pages made of it, and undoing a verb costs nothing.
local lua_code = require("profsh.browse.lua_code")

---@class profsh.BrowserView
---@field trace profsh.Trace
---@field origin? string the calls that made the trace before browsing began; nil if unknown
---@field calls string the calls made in the browser
---@field parent? profsh.BrowserView the view that the last verb was applied to
---@field verb? string
---@field arguments? any[]
---@field pages table<profsh.Tab, profsh.Page>
---@field private function_rows? profsh.Table
local View = {}
View.__index = View

---@param trace profsh.Trace
---@param origin? string
---@return profsh.BrowserView
function View.new(trace, origin)
  return setmetatable({ trace = trace, origin = origin, calls = "", pages = {} }, View)
end

--- The view after one more verb of the API.
---@param verb string
---@param ... any
---@return profsh.BrowserView
function View:with(verb, ...)
  local view = View.new(self.trace[verb](self.trace, ...), self.origin)
  view.parent, view.verb, view.arguments = self, verb, { ... }
  view.calls = ("%s:%s(%s)"):format(self.calls, verb, lua_code.arguments(view.arguments))
  return view
end

--- The view before its last verb, if that is this one. So a second choice replaces the first.
---@param verb string
---@return profsh.BrowserView
function View:without(verb)
  return self.verb == verb and self.parent or self
end

--- Applies the browser's verbs to another trace, such as a report's baseline.
---@param other profsh.Trace
---@return profsh.Trace
function View:repeat_on(other)
  if not self.parent then
    return other
  end
  other = self.parent:repeat_on(other)
  return other[self.verb](other, table.unpack(self.arguments))
end

--- The view as a Lua expression.
---@return string
function View:code()
  return "trace" .. (self.origin or "") .. self.calls
end

--- What is known of the trace without a pass over its events.
---@return profsh.Info
function View:info()
  return self.trace:info({ events = false })
end

---@return profsh.Table
function View:functions()
  self.function_rows = self.function_rows or self.trace:functions()
  return self.function_rows
end

return View
