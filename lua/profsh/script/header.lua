-- Reads a script's opening comment, which is its manual and its list of options, without running
-- the script. docs/scripts.md describes the tags.
local messages = require("profsh.messages")

local header = {}

---@class profsh.Option
---@field name string with its dashes
---@field key string where its value goes
---@field short? string
---@field value? string the placeholder, which gives the type; a flag has none
---@field repeatable? boolean
---@field default? string
---@field help string

---@class profsh.Header
---@field summary string
---@field description string
---@field options profsh.Option[]
---@field args profsh.Option[]
---@field needs string[][] each entry lists alternatives
---@field hint? {help: string} what to do about an unmet need
---@field traces? {least: integer, most: number}
---@field version? string
---@field raw? boolean
---@field compares? boolean
---@field inlines? boolean
---@field checks? boolean
---@field reader? profsh.DeclaredReader without its name

--- The key in `opts` for an option or an argument: --by-thread is `by_thread`.
---@param name string
---@return string
function header.key_of(name)
  return (name:gsub("^%-+", ""):gsub("%-", "_"):lower())
end

local function take(text, pattern)
  local found, rest = text:match("^" .. pattern .. "%s*(.*)$")
  return found, rest or text
end

local function add_option(found, text, takes_value)
  local option = {}
  option.short, text = take(text, "(%-%w),?%s")
  option.name, text = take(text, "(%-%-%w[%w_-]*)=?")
  option.name = option.name or option.short
  if not option.name then
    return "needs a name such as --top"
  end
  if takes_value then
    option.value, text = take(text, "([%w_][%w_|:/,+-]*)")
    option.repeatable, text = take(text, "(%.%.%.)")
    option.repeatable = option.repeatable ~= nil
    option.default, text = take(text, '=%s*"(.-)"')
    if not option.default then
      option.default, text = take(text, "=%s*(%S+)")
    end
    if not option.value then
      return ("%s needs a type such as N or TEXT; @flag takes none"):format(option.name)
    end
  end
  option.key, option.help = header.key_of(option.name), text
  for _, other in ipairs(found.options) do
    if other.key == option.key then
      return option.name .. " is declared twice"
    end
  end
  table.insert(found.options, option)
  return nil, option
end

-- Each tag's parser returns a problem, or nil and the entry whose help the next line may continue.
local TAGS = {}

function TAGS.option(found, text)
  return add_option(found, text, true)
end

function TAGS.flag(found, text)
  return add_option(found, text, false)
end

function TAGS.arg(found, text)
  local name, help = take(text, "([%w_-]+)")
  if not name then
    return "needs a name such as FUNCTION"
  end
  local entry = { name = name, key = header.key_of(name), value = name, help = help }
  table.insert(found.args, entry)
  return nil, entry
end

function TAGS.needs(found, text)
  for need in text:gmatch("[^%s,]+") do
    local alternatives = {}
    for name in need:gmatch("[^|]+") do
      table.insert(alternatives, name)
    end
    table.insert(found.needs, alternatives)
  end
end

function TAGS.hint(found, text)
  found.hint = { help = text }
  return nil, found.hint
end

function TAGS.traces(found, text)
  local least, rest = (text:match("^%S*")):match("^(%d+)(.*)$")
  local most = rest == "" and least or rest == "+" and math.huge or (rest or ""):match("^%-(%d+)$")
  if not most or not math.tointeger(tonumber(least)) then
    return "takes a count such as 2, 2+ or 1-3"
  end
  found.traces = { least = tonumber(least), most = tonumber(most) }
end

function TAGS.profsh(found, text)
  found.version = text:match("^>?=?%s*(%d+[%d.]*)")
  return not found.version and "takes a version such as 0.1" or nil
end

function TAGS.inlines(found)
  found.inlines = true
end

function TAGS.checks(found)
  found.checks = true
end

function TAGS.compares(found)
  found.compares = true
end

function TAGS.raw(found)
  found.raw = true
end

-- The tags of a reader: see docs/readers.md.
local READER_TAGS = {}
local GRADES = { magic = true, shape = true, marker = true, weak = true }

function READER_TAGS.detect(found, text)
  local grade, pattern = text:match("^(%l+)%s+/(.+)/$")
  found.reader = found.reader or {}
  if not GRADES[grade] then
    return "takes magic, shape, marker or weak, and then /REGEX/"
  end
  table.insert(found.reader, { grade = grade, pattern = pattern })
end

function READER_TAGS.reads(found, text)
  found.reader = found.reader or {}
  found.reader.is_binary = text == "binary"
  if text ~= "text" and text ~= "binary" then
    return "takes text or binary"
  end
end

local function version_order(version)
  return (
    version:gsub("[.0]*%.0+$", ""):gsub("%d+", function(digits)
      return ("0"):rep(9 - #digits) .. digits
    end)
  )
end

--- The version that the script asks for, if this profsh is older.
---@param found profsh.Header
---@return string?
function header.unmet_version(found)
  local wanted = found.version
  return wanted and version_order(wanted) > version_order(require("profsh").version) and wanted
    or nil
end

--- The lines of the opening comment, as their number and their text after the dashes.
local function comment_lines(source)
  local lines, number = {}, 0
  for line in source:gmatch("([^\n]*)\n?") do
    number = number + 1
    local text = not line:find("^%-%-%[=*%[") and line:match("^%s*%-%-+ ?(.-)%s*$")
    if text then
      table.insert(lines, { number = number, text = text, is_luacats = line:find("^%-%-%-@") })
    elseif #lines > 0 or line:find("%S") and not (number == 1 and line:find("^#")) then
      break
    end
  end
  return lines
end

local function tag_names()
  local names = {}
  for name in pairs(TAGS) do
    table.insert(names, "@" .. name)
  end
  table.sort(names)
  return names
end

--- Returns the header, and the first thing that is wrong with it as "LINE: TEXT". Tags of other
--- tools are ignored, unless they look like a misspelling of one of these.
---@param source string
---@return profsh.Header, string?
function header.parse(source)
  local found = { options = {}, args = {}, needs = {} }
  local prose, first_problem, open_entry = {}, nil, nil
  for _, line in ipairs(comment_lines(source)) do
    local tag, rest = line.text:match("^%s*@(%w+)%s*(.*)$")
    local problem
    local parse_tag = TAGS[tag] or READER_TAGS[tag]
    if parse_tag then
      problem, open_entry = parse_tag(found, rest)
    elseif tag then
      local hint = line.is_luacats and "" or messages.hint("@" .. tag, tag_names())
      problem, open_entry = hint ~= "" and "is not a tag" .. hint or nil, nil
    elseif open_entry and line.text:find("^%s") then
      open_entry.help = (open_entry.help .. " " .. line.text:match("%S.*")):gsub("^ ", "")
    else
      table.insert(prose, line.text)
      open_entry = nil
    end
    first_problem = first_problem or problem and ("%d: @%s %s"):format(line.number, tag, problem)
  end
  local summary, description = table.concat(prose, "\n"):match("^%s*([^\n]*)\n*(.-)%s*$")
  found.summary, found.description = summary, description
  return found, first_problem
end

return header
