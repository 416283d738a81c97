-- Default options from config.lua in each .profsh/ and in the user's folder.
local files = require("profsh.files")
local messages = require("profsh.messages")
local options = require("profsh.cli.options")
local parse = require("profsh.cli.parse")
local path = require("profsh.script.search_path")
local project = require("profsh.script.project")

local config = {}

--- A file of data needs few steps and little memory. These stop one that is a program.
local MOST_STEPS, MOST_BYTES = 1000000, 64 << 20

local function set_of(words)
  local set = {}
  for word in words:gmatch("%S+") do
    set[word] = true
  end
  return set
end

local IS_NO_SETTING = set_of("eval script interactive inputs help version sandbox_root no_config")
local NEEDS_TRUST = set_of("debuginfod output trust label sandbox_memory")

--- The groups of options that concern a trace which is opened in the middle of a run.
config.FOR_OPENING = { Opening = true, View = true }

--- By file: the table that it returns.
local loaded = {}

local function run_as_data(chunk)
  local memory_cap = require("profsh.script.memory_cap")
  local thread, string_metatable = coroutine.create(chunk), getmetatable("")
  debug.sethook(thread, function()
    error("it runs too long for a file of settings", 0)
  end, "", MOST_STEPS)
  local was_capped = memory_cap.is_in_force()
  memory_cap.enforce(MOST_BYTES)
  debug.setmetatable("", nil)
  local ok, result = coroutine.resume(thread)
  debug.setmetatable("", string_metatable)
  if not was_capped then
    memory_cap.release()
  end
  return ok, result
end

local function read_settings(source, name, is_trusted)
  local loader = require("profsh.script.loader")
  local text = loader.read(source, is_trusted)
  local ok, result = run_as_data(loader.compile(text, name, {}))
  if not ok then
    local problem = tostring(result)
    local place = problem:find(name .. ":", 1, true) == 1 and "" or name .. ": "
    messages.fail(1, place .. problem .. "\nit is data: it has no globals and can call nothing")
  elseif type(result) ~= "table" and (result ~= nil or text:gsub("%-%-[^\n]*", ""):find("%S")) then
    messages.fail(1, name .. ' must return a table, such as { symbols = { "build" } }')
  end
  return result or {}
end

--- The settings by their options' keys. Fails on a name that is none.
local function by_key(settings, name)
  local index, known, values = options.index(), {}, {}
  for _, option in ipairs(options.common) do
    if not IS_NO_SETTING[option.key] then
      table.insert(known, option.key)
    end
  end
  for key, value in pairs(settings) do
    local option = index["--" .. tostring(key):gsub("_", "-")]
    if not option then
      local hint = messages.hint(tostring(key), known)
      messages.usage("%s: there is no option %s%s", name, tostring(key), hint)
    elseif IS_NO_SETTING[option.key] then
      messages.usage("%s: %s can only be given on the command line", name, key)
    elseif values[option.key] ~= nil then
      messages.usage("%s: %s is set twice", name, option.key)
    end
    values[option.key] = value
  end
  return values
end

local function is_word(value)
  return type(value) == "string" or type(value) == "number"
end

local function is_list(value)
  local count = 0
  for _ in pairs(value) do
    count = count + 1
  end
  return count == #value
end

--- For each time that the option would be typed, the words after it. Nil if the value does not fit.
---@return string[][]?
local function uses_of(option, value)
  local wanted = options.value_count(option)
  if type(value) == "boolean" and option.implied then
    return { { value and "on" or "off" } }
  elseif value == false or value == true and wanted == 0 then
    return { value and {} or nil }
  end
  local is_one_use = type(value) ~= "table" or wanted == 2 and is_word(value[1])
  local list, uses = is_one_use and { value } or value, {}
  if
    wanted == 0
    or not is_list(list)
    or #list > 1 and not (option.repeatable or option.group == "View")
  then
    return nil
  end
  for index, use in ipairs(list) do
    local words = type(use) == "table" and use or { use }
    if #words ~= wanted or not is_word(words[1]) or not is_word(words[wanted]) then
      return nil
    end
    uses[index] = { tostring(words[1]), words[2] and tostring(words[2]) }
  end
  return uses
end

local function example_for(option)
  if option.second then
    return ('{ "%s", "%s" }'):format(option.value, option.second)
  end
  return option.value and ('"%s"'):format(option.value) or "true"
end

--- Adds one setting to the line.
local function apply_setting(line, option, value, file)
  local uses = uses_of(option, value)
    or messages.usage("%s: write %s = %s", file.name, option.key, example_for(option))
  local gate = file.is_untrusted and require("profsh.script.read_gate")
  if gate and uses[1] and NEEDS_TRUST[option.key] then
    local template = "%s: only a project that you trust may set %s; run `profsh trust`, or add "
      .. "--no-config"
    messages.fail(1, template:format(file.name, option.key))
  end
  for _, words in ipairs(uses) do
    local is_path = options.PATH_TYPES[option.value]
    if is_path then
      words[1] = project.resolve(file.root, words[1])
    end
    if is_path and gate and not gate.is_within(words[1], file.root) then
      local template = "%s: %s is outside the project; run `profsh trust`, or add --no-config"
      messages.fail(1, template:format(file.name, words[1]))
    end
    if option.key == "output" then
      line.users_output = words[1]
    end
    local ok, problem = pcall(parse.add_option, line, option, words)
    if not ok then
      messages.usage("%s: %s", file.name, tostring(problem))
    end
  end
end

--- The files in force, nearest first.
local function files_in_force(line)
  local places, found = {}, {}
  for index, folder in ipairs(project.folders()) do
    places[index] = { folder = folder, origin = "project", home = folder }
  end
  if not path.sandbox_root then -- a project's test gives the same result for every user
    table.insert(places, { folder = project.user_folder("config"), origin = "user" })
  end
  for _, source in ipairs(places) do
    source.file = source.folder and source.folder .. "/config.lua"
    if source.file and files.is_file(source.file) then
      local is_users = source.origin == "user"
      local is_trusted = line.settings.trust or not path.is_untrusted(source)
      local name = is_users and source.file or project.relative(source.file)
      loaded[source.file] = loaded[source.file]
        or by_key(read_settings(source, name, is_trusted), name)
      table.insert(found, {
        name = name,
        values = loaded[source.file],
        root = is_users and source.folder or files.folder_of(source.folder),
        is_untrusted = not is_trusted or line.settings.sandbox and not is_users,
        source = source,
      })
    end
  end
  return found
end

local function note_view(line, file, first_step)
  local words = {}
  for position = first_step, #line.steps do
    local step = line.steps[position]
    step.config, step.chooser = file.name, file.is_untrusted and file.source or nil
    for index, value in ipairs(step.values) do
      local is_named = index == 1 or step.option.joins
      local word = require("profsh.escape").shell(value)
      table.insert(words, is_named and step.option.name .. " " .. word or word)
    end
    if not step.values[1] then
      table.insert(words, step.option.name)
    end
  end
  if words[1] then
    local template = "%s changes the view: %s (--no-config skips it)"
    messages.note(template:format(file.name, table.concat(words, " ")))
  end
end

--- Gives the line the settings for which it has no option of its own. Their view options come
--- before the line's.
---@param line profsh.CommandLine
---@param own? profsh.Option[] the script's options, which may take over a common name
---@param groups? table<string, boolean> by default, all groups of options
function config.apply(line, own, groups)
  local first_line = path.command_line
  if line.settings.no_config or first_line and first_line.settings.no_config then
    return
  end
  local typed_steps, typed_words, index = line.steps, line.trace_words, options.index(own)
  local is_decided = setmetatable({}, { __index = line.typed })
  if line.typed.output then -- its extension is the user's choice of format
    is_decided.format = true
  end
  line.steps, line.trace_words = {}, {}
  for _, file in ipairs(files_in_force(line)) do
    local first_step = #line.steps + 1
    for _, option in ipairs(options.common) do
      local value = file.values[option.key]
      local applies = index[option.name] == option and (not groups or groups[option.group])
      if value ~= nil and applies and not is_decided[option.key] then
        apply_setting(line, option, value, file)
        -- A project cannot undo the user's wish for the sandbox.
        is_decided[option.key] = option.key ~= "sandbox"
      end
    end
    note_view(line, file, first_step)
  end
  table.move(typed_steps, 1, #typed_steps, #line.steps + 1, line.steps)
  line.trace_words = typed_words
  messages.is_quiet = messages.is_quiet or line.settings.quiet or false
end

return config
