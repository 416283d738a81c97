-- Tab at the prompt. It looks names up but never calls what was typed: the type that a call returns
-- comes from the API's annotations.
local api = require("profsh.cli.api_reference")
local candidates = require("profsh.cli.candidates")
local commands = require("profsh.prompt.commands")
local escape = require("profsh.escape")
local format = require("profsh.format")
local parse = require("profsh.cli.parse")
local profsh = require("profsh")
local system = require("profsh.system")

local completion = {}

local LISTED_LINES = 12
local KEYWORDS = { "function", "local", "return", "while", "repeat", "until", "elseif", "false" }
local CLASS_OF_KIND =
  { trace = "profsh.Trace", table = "profsh.Table", tree = "profsh.Node", frame = "profsh.Frame" }

--- By function name: what its string argument means, written as an option's placeholder.
local STRING_IN = {}
for placeholder, functions in pairs({
  MATCHER = "include exclude sequence focus hide prune rename "
    .. "callers callees calls single_calls frames has leaf",
  METRIC = "metric",
  KIND = "kind",
  THREAD = "thread",
  PROCESS = "process",
  FIELD = "where group rows root",
  KEY = "by",
  VIEW = "apply",
  SCRIPT = "report tables",
  CLASS = "objects class paths owners",
  OBJECT_FIELD = "get",
  COLUMN = "sort select join",
  FILE = "open save lines dofile loadfile list_traces read_text",
}) do
  for name in functions:gmatch("%S+") do
    STRING_IN[name] = placeholder
  end
end

--- Returns the code up to an unclosed string, with every closed string emptied, and the text of the
--- unclosed string.
local function split_open_string(text)
  local code, position = "", 1
  while true do
    local start = text:find("['\"]", position)
    code = code .. text:sub(position, start and start - 1)
    if not start then
      return code, nil
    end
    local quote = text:sub(start, start)
    local close = text:sub(start + 1):gsub("\\.", "  "):find(quote, 1, true)
    if not close then
      return code, text:sub(start + 1), quote
    end
    code, position = code .. '""', start + close + 1
  end
end

--- The value of the chain of names and indexes that ends the code, as in `_[1].frame`.
local function value_at_end(code, globals)
  local chain = code:match("[%a_][%w_.%[%]]*$")
  if not chain or code:sub(1, -#chain - 1):find("[.:)]%s*$") then
    return nil
  end
  local look_up = load("return " .. chain, "=completion", "t", globals)
  local is_found, value = pcall(look_up or error)
  return is_found and value or nil
end

--- The class that the call at the end of the code returns.
local function class_of_call(code)
  local name = code:match("([%w_]+)%s*%b()$") or code:match('([%w_]+)%s*""$')
  for _, entry in ipairs(name and api.find(name) or {}) do
    local class = entry.returns[1] and api.classes[entry.returns[1].type:gsub("%?$", "")]
    if class then
      return class
    end
  end
end

local function keys_of(value, is_for_string)
  local names = {}
  for key in next, value do
    if type(key) == "string" and (is_for_string or key:find("^[%a_][%w_]*$")) then
      table.insert(names, key)
    end
  end
  return names
end

--- The class of the API that a value belongs to.
local function class_name_of(value)
  local name = rawget(debug.getmetatable(value) or {}, "__name")
  return CLASS_OF_KIND[profsh.kind_of(value)] or value == profsh and "profsh" or name
end

local function members(receiver, separator, globals)
  local value = value_at_end(receiver, globals)
  local class = api.classes[class_name_of(value)] or class_of_call(receiver)
  local names = {}
  if not class and type(value) == "table" then
    names = keys_of(value)
  elseif type(value) == "string" then
    names = keys_of(string)
  end
  for _, entry in ipairs(class and class.members or {}) do
    if entry.name == class.receiver .. separator .. entry.member then
      local name = entry.member
      if entry.parameters == "()" then
        name = name .. "()"
      elseif entry.parameters then
        name = name .. "("
      end
      table.insert(names, name)
    end
  end
  return names
end

local function in_code(code, globals)
  local word = code:match("[%a_][%w_]*$") or ""
  local receiver, separator = code:sub(1, -#word - 1):match("^(.-)%s*([.:])$")
  if receiver and not receiver:find("%.$") then
    return members(receiver == "" and "_" or receiver, separator, globals), word
  end
  return candidates.joined(keys_of(globals), candidates.column(api.globals, "name"), KEYWORDS), word
end

local function columns_of(...)
  for _, value in ipairs({ ... }) do
    if profsh.kind_of(value) == "table" then
      return candidates.column(value.columns, "name")
    end
  end
  return (candidates.values("COLUMN"))
end

--- The names of an object's fields, or of the classes of a heap that is in a variable.
---@return string[]?
local function names_in_heap(placeholder, value)
  if placeholder == "OBJECT_FIELD" and class_name_of(value) == "profsh.Object" then
    return keys_of(value:fields(), true)
  elseif placeholder == "CLASS" and class_name_of(value) == "profsh.Heap" then
    return candidates.column(value:classes(), "name")
  end
end

local function in_string(code, text, globals, trace)
  local receiver, name = code:match("^(.-)[.:]?([%w_]+)%s*$")
  if not name then -- the innermost call that is still open
    local flat = code:gsub("%b()", function(group)
      return ("_"):rep(#group)
    end)
    local before, called = flat:match("^(.-)[.:]?([%w_]+)%s*%([^(]*$")
    receiver, name = code:sub(1, #(before or "")), called
  end
  local placeholder, value = STRING_IN[name], value_at_end(receiver, globals)
  local heap_names = names_in_heap(placeholder, value)
  if placeholder == "COLUMN" then
    return columns_of(value or false), text:gsub("^[+-]", ""), true
  elseif heap_names then
    return heap_names, text, true
  elseif placeholder == "FIELD" then
    text = text:match("[%w_]*$")
  end
  trace = profsh.kind_of(value) == "trace" and value or trace
  local values, wants_files = candidates.values(placeholder or "", trace)
  return wants_files and candidates.paths(text) or values, text, placeholder ~= "FIELD"
end

local function in_command(text, trace)
  local words, quote, ends_in_word = parse.split_words(text)
  local current = ends_in_word and table.remove(words) or ""
  if not words[1] then
    return commands.names(), current
  elseif words[1] == "run" and words[2] then
    table.remove(words, 1)
  end
  local values, wants_files = candidates.after(words, current, trace)
  return wants_files and candidates.paths(current) or values, current, quote
end

local function common_prefix(words)
  local first, last, length = words[1], words[#words], 0
  while length < #first and first:byte(length + 1) == last:byte(length + 1) do
    length = length + 1
  end
  return first:sub(1, length < #first and utf8.offset(first, 0, length + 1) - 1 or length)
end

local function listing(words)
  local screen_width, width, shown = system.terminal(io.stdout) or 80, 0, {}
  for index = 1, math.min(#words, LISTED_LINES * screen_width // 8) do
    shown[index] = format.shorten(escape.terminal(words[index]), screen_width - 3)
    width = math.max(width, format.width(shown[index]) + 2)
  end
  local across, lines = math.max(1, (screen_width - 1) // width), {}
  local count = math.min(#shown, across * LISTED_LINES)
  for index = 1, count do
    local line = (index - 1) // across + 1
    lines[line] = (lines[line] or "") .. format.pad(shown[index], width)
  end
  if count < #words then
    table.insert(lines, ("… and %d more"):format(#words - count))
  end
  return table.concat(lines, "\n")
end

--- Returns the words that contain the text, ignoring case. A prefix would not do, as few people
--- remember a Java method's package.
local function containing(list, text)
  local kept, wanted = {}, text:lower()
  for _, word in ipairs(list) do
    if word:lower():find(wanted, 1, true) then
      table.insert(kept, word)
    end
  end
  return candidates.starting(kept, "")
end

--- Returns the candidates and the text that they would complete. Inside a string or a command's
--- word, also the characters that need a backslash there, and what ends it.
local function candidates_at(text, globals, trace)
  local command = text:match("^%s*%.(.*)")
  if command then
    local list, prefix, quote = in_command(command, trace)
    local special
    if quote == '"' then
      special = '["\\]'
    elseif not quote then
      special = "[%s'\"]"
    end
    return list, prefix, special, (quote or "") .. " "
  end
  local code, open_string, quote = split_open_string(text)
  if not open_string then
    return in_code(code, globals)
  end
  local list, prefix, is_whole_string = in_string(code, open_string, globals, trace)
  return list, prefix, "[\\" .. quote .. "]", is_whole_string and quote or nil
end

--- Returns the text to insert at the cursor, a list of choices to print if there is none, and the
--- number of characters that the insertion replaces.
---@param text string the line up to the cursor
---@param globals table
---@param trace? profsh.Trace
---@return string insertion, string? choices, integer? replaced
function completion.complete(text, globals, trace)
  if not text:find("%S") then
    return "  " -- indentation, typed or pasted
  end
  local list, prefix, special, ending = candidates_at(text, globals, trace)
  local matches, replaced = candidates.starting(list, prefix), 0
  if not matches[1] and ending and prefix:find("^[%w_.:]+$") then
    matches, replaced, prefix = containing(list, prefix), #prefix, ""
  end
  if not matches[1] then
    return ""
  end
  local rest = common_prefix(matches):sub(#prefix + 1)
  rest = escape.terminal(special and rest:gsub(special, "\\%0") or rest)
  if #matches == 1 then
    return rest .. (not matches[1]:find("/$") and ending or ""), nil, replaced
  elseif rest == "" or replaced > 0 then
    return "", listing(matches)
  end
  return rest
end

return completion
