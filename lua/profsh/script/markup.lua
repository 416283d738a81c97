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

local untrusted = setmetatable({}, { __mode = "k" })

--- The sandbox's profsh.html: a page shows the fallback, or else the markup as text.
---@param text string
---@param fallback? any
---@return profsh.Html
function markup.untrusted(text, fallback)
  local value = markup.html(text, fallback)
  untrusted[value] = true
  return value
end

---@class profsh.Markdown
---@field text string
---@field fallback any
local Markdown = { __name = "profsh.Markdown" }

---@param text string
---@param fallback? any what other formats show instead of the text
---@return profsh.Markdown
function markup.markdown(text, fallback)
  if type(text) ~= "string" then
    error(("bad argument #1 to 'markdown' (string expected, got %s)"):format(type(text)), 2)
  end
  return setmetatable({ text = text, fallback = fallback }, Markdown)
end

---@param value any
---@return boolean
function markup.is_markdown(value)
  return getmetatable(value) == Markdown
end

---@param value profsh.Html
---@return boolean
function markup.is_trusted(value)
  return not untrusted[value]
end

---@param value any
---@return boolean
function markup.is_html(value)
  return getmetatable(value) == Html
end

return markup
