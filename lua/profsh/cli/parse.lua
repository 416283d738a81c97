-- Turns the words of a command line into settings, view steps and a script's own options.
local arguments = require("profsh.arguments")
local messages = require("profsh.messages")
local options = require("profsh.cli.options")

local parse = {}

---@class profsh.Step one call of a view method
---@field option profsh.CommonOption
---@field values string[]
---@field config? string the config.lua that it comes from
---@field chooser? profsh.Source that file, if it is not trusted

---@class profsh.CommandLine
---@field settings table<string, any> the common options, but for those of the view
---@field steps profsh.Step[]
---@field own table<string, any> the script's options
---@field words string[] what is not an option
---@field named string[] every word that may name a file
---@field expands_inlines? boolean the script has the tag @inlines
---@field judges_damage? boolean the script has the tag @checks, or an --allow-damaged of its own
---@field needs? string[] the names in the script's @needs
---@field texts string[] the words and the options' values, but for Lua code
---@field author? profsh.Author the sandboxed code that wrote the line, if the user did not
---@field users_output? string the file that the user has named with -o
---@field typed table<string, boolean> the keys of the options that were given
---@field trace_words string[] the traces, with the opening and view options as they were typed

local function quantity(wanted_unit, description)
  return function(text)
    local value, unit = require("profsh.units").parse(text)
    if value and wanted_unit == "ratio" and not unit then
      return value / 100
    end
    return (not unit or unit == wanted_unit) and value or nil, description
  end
end

--- A parser for each type of option. It returns the value, or nil and a description of what it
--- accepts.
local TYPES = {
  N = function(text)
    return text:find("^%d+$") and math.tointeger(tonumber(text)) or nil, "a whole number"
  end,
  NUMBER = function(text)
    return tonumber(text), "a number"
  end,
  SIZE = quantity("bytes", "a size such as 64KiB"),
  TIME = quantity("ns", "a time such as 1.5ms"),
  PERCENT = quantity("ratio", "a percentage such as 5%"),
}

local function is_choice(placeholder, text)
  return ("|" .. placeholder .. "|"):find("|" .. text .. "|", 1, true) and not text:find("|")
end

--- The value that a word stands for, by the option's type.
---@param option profsh.Option
---@param text string
---@return any
function parse.value(option, text)
  ---@type any, string?
  local value, wanted = text, nil
  if TYPES[option.value] then
    value, wanted = TYPES[option.value](text)
  elseif option.value:find("|") and not is_choice(option.value, text) then
    value, wanted = nil, "one of " .. option.value:gsub("|", ", ")
  end
  return value or messages.usage("%s takes %s, not '%s'", option.name, wanted, text)
end

--- Each raises if the view option's last word is malformed.
local CHECKS = {
  depth = function(text)
    arguments.whole(text, 1, "--depth")
  end,
  section = function(text)
    arguments.sections(text, "--section")
  end,
  label = function(code)
    local chunk, problem = load("return " .. code, "=--label", "t")
    return chunk or arguments.fail("%s", problem)
  end,
}

--- A malformed value is bad usage, and is reported before any trace is read.
local function check_form(option, values)
  local text = values[#values]
  if option.or_date and require("profsh.dates").parse(text) then
    return
  elseif option.form and text ~= option.or_word then
    parse.value({ name = option.name, key = option.key, help = "", value = option.form }, text)
  elseif CHECKS[option.key] then
    local is_sound, problem = pcall(CHECKS[option.key], text)
    return is_sound or messages.usage("%s", problem)
  end
end

--- Splits --name=value and -nVALUE. A word such as - or -5 is not an option.
---@param word string
---@return string? spelling, string? attached
function parse.split_option(word)
  local spelling, attached = word:match("^(%-%-[^=]+)=(.*)$")
  if not spelling then
    spelling, attached = word:match("^(%-%a)(.+)$")
  end
  return spelling or word:match("^%-[%a-].*"), attached
end

--- Takes the values of an option from the words at `position`. Returns them and the next position.
local function take_values(option, spelling, attached, words, position)
  local values = { attached }
  if attached and not option.value then
    messages.usage("%s takes no value", spelling)
  elseif option.implied and not attached and not is_choice(option.value, words[position] or "") then
    values[1] = option.implied
  end
  while #values < options.value_count(option) do
    if not words[position] then
      local placeholders = option.value .. (option.second and " " .. option.second or "")
      messages.usage("%s needs a value: %s %s", spelling, spelling, placeholders)
    end
    table.insert(values, words[position])
    position = position + 1
  end
  return values, position
end

local function add_step(steps, option, values)
  for _, step in ipairs(steps) do
    if option.joins and step.option == option then
      table.insert(step.values, values[1])
      return
    end
  end
  table.insert(steps, { option = option, values = values })
end

--- These stand among the view options, but are no steps.
local SETTINGS_OF_BASE = { normalize = true, allow_damaged = true }

--- Adds an option to a line, with the words that follow it.
---@param line profsh.CommandLine
---@param option profsh.CommonOption
---@param values string[]
function parse.add_option(line, option, values)
  if option.group and option.key == "sandbox_root" then
    messages.usage("--sandbox-root must be the first word")
  end
  local value = not option.value or parse.value(option, values[1])
  local into = option.group and line.settings or line.own
  if option.group == "View" and not SETTINGS_OF_BASE[option.key] then
    check_form(option, values)
    add_step(line.steps, option, values)
  elseif option.repeatable then
    into[option.key] = into[option.key] or {}
    table.insert(into[option.key], value)
  else
    into[option.key] = value
  end
  line.typed[option.key] = true
  table.move(values, 1, option.key == "eval" and 0 or #values, #line.texts + 1, line.texts)
  if options.PATH_TYPES[option.value] then
    table.insert(line.named, values[1])
  end
  if option.group == "Opening" or option.group == "View" then
    table.insert(line.trace_words, option.name)
    table.move(values, 1, #values, #line.trace_words + 1, line.trace_words)
  end
end

local function fill_defaults(own, declared)
  for _, option in ipairs(declared) do
    if own[option.key] == nil then
      local default = option.default and parse.value(option, option.default)
      own[option.key] = option.repeatable and { default } or default
      if not option.value then
        own[option.key] = false
      end
    end
  end
end

---@param words string[]
---@param own? profsh.Option[] the script's options
---@return profsh.CommandLine
function parse.line(words, own)
  local line = { settings = {}, steps = {}, own = {}, words = {}, named = {}, texts = {} }
  line.typed, line.trace_words = {}, {}
  local index, position, only_words = options.index(own), 1, false
  while words[position] do
    local word = words[position]
    local spelling, attached = parse.split_option(word)
    position = position + 1
    if only_words or not spelling then
      table.insert(line.words, word)
      table.insert(line.named, word)
      table.insert(line.texts, word)
      table.insert(line.trace_words, word)
    elseif word == "--" then
      only_words = true
    elseif index[spelling] then
      local values
      values, position = take_values(index[spelling], spelling, attached, words, position)
      parse.add_option(line, index[spelling], values)
      -- A script chooses its options' spellings, so only these two show that the user means it.
      if index[spelling].key == "output" and (spelling == "-o" or spelling == "--output") then
        line.users_output = values[1]
      end
    else
      word = spelling:find("^%-%-") and spelling or word
      local hint = messages.hint(word, options.names(own))
      messages.usage("unknown option %s%s", word, hint ~= "" and hint or "; see --help")
    end
  end
  fill_defaults(line.own, own or {})
  return line
end

--- Finds the script before its options are known: an unknown option is taken to have a value,
--- unless a script follows it. Returns the position of the first other word, the value of --script,
--- and whether there is an -e.
---@param words string[]
---@param is_script fun(word: string): any
---@return integer? position, string? file, boolean has_code
function parse.scan(words, is_script)
  local index, position = options.index(), 1
  local first, file, has_code = nil, nil, false
  while words[position] and words[position] ~= "--" do
    local spelling, attached = parse.split_option(words[position])
    local option, following = index[spelling], words[position + 1]
    position = position + 1
    if not spelling then
      first = first or position - 1
      if not has_code and not file and is_script(words[first]) then
        return first, nil, false
      end
    elseif option then
      local values
      values, position = take_values(option, spelling, attached, words, position)
      file = option.key == "script" and values[1] or file
      has_code = has_code or option.key == "eval"
    elseif
      following
      and not attached
      and not following:find("^%-")
      and not is_script(following)
    then
      position = position + 1
    end
  end
  return first, file, has_code
end

--- Splits a line into words as a shell would, by blanks, quotes and backslashes. Outside quotes a
--- backslash is special only before a blank or a quote, so that a regex can be typed bare.
---@param text string
---@return string[] words, string? open_quote, boolean ends_in_word
function parse.split_words(text)
  local words, word, quote, position = {}, nil, nil, 1
  while position <= #text do
    local character, following = text:sub(position, position), text:sub(position + 1, position + 1)
    if character == "\\" and quote ~= "'" and following:find(quote and '["\\]' or "[%s'\"]") then
      word, position = (word or "") .. following, position + 1
    elseif character == quote or not quote and character:find("['\"]") then
      word, quote = word or "", not quote and character or nil
    elseif quote or character:find("%S") then
      word = (word or "") .. character
    else
      words[#words + 1], word = word, nil
    end
    position = position + 1
  end
  words[#words + 1] = word
  return words, quote, word ~= nil
end

return parse
