-- Draws styled text on the terminal, within what it can show: its size, its colours and its
-- character set. All text passes through `canvas.put`, which spells out control characters.
local curses = require("profsh.curses")
local escape = require("profsh.escape")
local format = require("profsh.format")
local messages = require("profsh.messages")

local canvas = { columns = 80, rows = 24, colours = 0, is_ascii = false }

--- Text and its style, which is one of the names below or a profsh.Style.
---@alias profsh.Span {[1]: string, [2]: string|profsh.Style|nil}

local RED, YELLOW, BLUE, CYAN = 1, 3, 4, 6
local STYLES = {
  plain = {},
  title = { bold = true },
  faint = { dim = true },
  selected = { reverse = true },
  bar = { ink = CYAN },
  code = { ink = CYAN, bold = true },
  hot = { ink = RED, bold = true },
  warm = { ink = YELLOW },
  cool = { ink = BLUE },
}

--- What stands in for profsh's own symbols where the locale is not UTF-8.
local ASCII = {}
for symbols, stand_in in pairs({
  ["µ"] = "u",
  ["…⋯"] = "~",
  ["█▉▊▋▌▇▆▅"] = "#",
  ["▍▎▏│"] = "|",
  ["▄▃▂▁"] = "_",
  ["▸┌├└"] = "+",
  ["▾─"] = "-",
  ["·"] = ".",
  ["▲"] = "^",
}) do
  for symbol in symbols:gmatch(utf8.charpattern) do
    ASCII[symbol] = stand_in
  end
end

local function to_ascii(character)
  return ASCII[character] or ("?"):rep(format.width(character))
end

--- Goes by the locale's name, since a server often lacks the locale that ssh passes on.
local function is_utf8_locale()
  for _, variable in ipairs({ "LC_ALL", "LC_CTYPE", "LANG" }) do
    local locale = os.getenv(variable) or ""
    if locale ~= "" then
      return locale:lower():find("utf%-?8") ~= nil
    end
  end
  return false
end

--- Takes over the terminal. Returns false if it cannot show a full screen.
---@return boolean
function canvas.open()
  io.stdout:flush()
  local colours = curses.open()
  if not colours then
    return false
  end
  canvas.colours = messages.has_colour(io.stdout) and colours or 0
  canvas.is_ascii = not is_utf8_locale()
  canvas.erase()
  return true
end

--- Starts a new picture, at the terminal's present size.
function canvas.erase()
  canvas.columns, canvas.rows = curses.erase()
end

local function clip(text, room)
  if format.width(text) <= room then
    return text
  end
  for position, code in utf8.codes(text) do
    room = room - format.width(utf8.char(code))
    if room < 0 then
      return text:sub(1, position - 1)
    end
  end
  return text
end

--- Draws as much of the text as fits in the row, and returns the column after it.
---@param row integer
---@param column integer
---@param text string
---@param style? string|profsh.Style
---@return integer
function canvas.put(row, column, text, style)
  local look = STYLES[style or "plain"] or style --[[@as profsh.Style]]
  if canvas.colours == 0 then
    look = { bold = look.bold, dim = look.dim, reverse = look.reverse }
  end
  text = clip(escape.terminal(text), canvas.columns - column)
  if canvas.is_ascii then
    text = text:gsub("[\194-\244][\128-\191]*", to_ascii)
  end
  curses.put(row, column, text, look)
  return column + format.width(text)
end

--- Draws a whole row. A `style` replaces those of the spans, and extends to the right edge.
---@param row integer
---@param spans profsh.Span[]
---@param style? string
function canvas.line(row, spans, style)
  local column = 0
  for _, span in ipairs(spans) do
    column = canvas.put(row, column, span[1], style or span[2])
  end
  canvas.put(row, column, (" "):rep(canvas.columns - column), style)
end

--- The text, escaped, and shortened in its middle to a row less `margin` columns.
---@param text string
---@param margin? integer
---@return string
function canvas.fitted(text, margin)
  return format.shorten(escape.terminal(text), math.max(canvas.columns - (margin or 0), 4))
end

return canvas
