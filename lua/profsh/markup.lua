-- Markup that a script has written itself, as a value for `show`.
local markup = {}

---@class profsh.Html
---@field markup string
---@field fallback any
local Html = { __name = "profsh.Html" }

---@param text string
---@param fallback? any what other formats show instead
---@return profsh.Html
function markup.html(text, fallback)
  if type(text) ~= "string" then
    error(("bad argument #1 to 'html' (string expected, got %s)"):format(type(text)), 2)
  end
  return setmetatable({ markup = text, fallback = fallback }, Html)
end

---@param value any
---@return boolean
function markup.is_html(value)
  return getmetatable(value) == Html
end

return markup
