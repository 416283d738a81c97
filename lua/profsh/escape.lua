--- Makes text from a trace stay text, wherever it is put.
---@class profsh.escape
local escape = {}

-- Most text needs no change. An anchored match of harmless characters tells that several times
-- faster than a search for the others, so each function here tries one first.

local function as_hex(byte)
  return ("\\x%02x"):format(byte:byte())
end

local function as_code_point(character)
  return ("\\u%04x"):format(utf8.codepoint(character))
end

--- Spells out `controls`, bytes that are not UTF-8, and the characters that some terminals obey:
--- C1 controls and those that reverse the direction of writing. Also the two that XML forbids.
local function spell_out(text, controls)
  text = tostring(text)
  if text:find("^[ -~]*$") then
    return text
  end
  text = text:gsub(controls, as_hex)
  ---@type string[], integer?
  local parts, start = {}, 1
  while start do
    local _, bad = utf8.len(text, start)
    parts[#parts + 1] = text:sub(start, bad and bad - 1)
    if bad then
      table.insert(parts, as_hex(text:sub(bad, bad)))
    end
    start = bad and bad + 1
  end
  return (
    table
      .concat(parts)
      :gsub("\194[\128-\159]", as_code_point)
      :gsub("\226\128[\170-\174]", as_code_point)
      :gsub("\226\129[\166-\169]", as_code_point)
      :gsub("\239\191[\190\191]", as_code_point)
  )
end

--- One line for a terminal: control characters are spelled out, as in `\x1b`.
---@param text string
---@return string
function escape.terminal(text)
  return spell_out(text, "[\0-\31\127]")
end

--- Like `terminal`, but line breaks and tabs are kept.
---@param text string
---@return string
function escape.lines(text)
  return spell_out(text, "[\0-\8\11-\31\127]")
end

local ENTITIES =
  { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;", ['"'] = "&quot;", ["'"] = "&#39;" }

--- Text or a quoted attribute in HTML, SVG or XML.
---@param text string
---@return string
function escape.html(text)
  if tostring(text):find("^[(-;?-~ ]*$") then
    return tostring(text)
  end
  return (escape.lines(text):gsub("[&<>\"']", ENTITIES))
end

--- One CSV cell. One that a spreadsheet would take for a formula gets a leading apostrophe.
---@param text string
---@return string
function escape.csv(text)
  if tostring(text):find("^[A-~(][<-~.-:#-+ -]*$") then
    return tostring(text)
  end
  text = escape.lines(text):gsub("^%s*[=+%-@]", "'%0")
  return text:find('[",;\n\t]') and '"' .. text:gsub('"', '""') .. '"' or text
end

--- One line of Markdown, also inside a table.
---@param text string
---@return string
function escape.markdown(text)
  if tostring(text):find("^[%w.,:;/() -]*$") then
    return tostring(text)
  end
  text = escape.terminal(text):gsub("[\\`*%[%]<>|&~$#@]", "\\%0")
  return (
    text:gsub("()(_+)()", function(start, run, after)
      local is_inside_word = start > 1 and text:find("^%w", start - 1) and text:find("^%w", after)
      return is_inside_word and run or ("\\_"):rep(#run)
    end)
  )
end

--- The inside of a quoted string in Graphviz's DOT.
---@param text string
---@return string
function escape.dot(text)
  return (escape.terminal(text):gsub('["\\]', "\\%0"):gsub("&", "&amp;"))
end

--- A part of a `/regex/` matcher that matches exactly this text.
---@param text string
---@return string
function escape.regex(text)
  return (text:gsub("[\\^$.|?*+()%[%]{}/]", "\\%0"))
end

--- One word for a POSIX shell.
---@param text string
---@return string
function escape.shell(text)
  return text:find("^[%w_@%%+=:,./-]+$") and text or "'" .. text:gsub("'", [['\'']]) .. "'"
end

return escape
