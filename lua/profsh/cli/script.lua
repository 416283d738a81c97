-- Finds a script, checks the command line against its header, and runs it.
local config = require("profsh.cli.config")
local files = require("profsh.files")
local header = require("profsh.script.header")
local inputs = require("profsh.cli.inputs")
local loader = require("profsh.script.loader")
local messages = require("profsh.messages")
local parse = require("profsh.cli.parse")
local path = require("profsh.script.search_path")
local session = require("profsh.cli.session")
local system = require("profsh.system")

local script = {}

---@class profsh.Script: profsh.Source
---@field text string
---@field header profsh.Header
---@field problem? string why it cannot run

local function append(list, more)
  return table.move(more, 1, #more, #list + 1, list)
end

--- The source that a word of the command line stands for, if it stands for a script. A project's
--- or a package's script does not hide a file of the same name: opening a trace must run nothing.
---@param word string
---@return profsh.Source?
function script.locate(word)
  local kind = system.stat(word)
  if word:find("%.lua$") and kind and kind ~= "folder" then
    return path.of_file(word)
  end
  local source = path.find(word)
  if source and kind and (source.origin == "project" or source.is_package) then
    return source.hides and path.find("bundled/" .. word) or nil
  end
  return source
end

---@param source profsh.Source
---@param text? string by default, the file's
---@param is_trusted? boolean --trust is among its words
---@return profsh.Script
function script.read(source, text, is_trusted)
  ---@cast source profsh.Script
  source.text = text or loader.read(source, is_trusted)
  local found, problem = header.parse(source.text)
  local version = header.unmet_version(found)
  source.header, source.problem = found, problem and source.file .. ":" .. problem
  if version then -- first, as a later version may have tags that this one does not know
    local template = "%s needs profsh %s or later; this is %s"
    source.problem = template:format(source.file, version, require("profsh").version)
  end
  return source
end

--- Whether a file is a module or a saved view rather than a script: those return something.
---@param chosen profsh.Script
---@return boolean
function script.is_module(chosen)
  return ("\n" .. chosen.text):find("\nreturn[ {]") ~= nil
end

--- What the trace lacks of the script's @needs, if anything.
---@param found profsh.Header
---@param trace profsh.Trace
---@return string?
function script.unmet_need(found, trace)
  for _, alternatives in ipairs(found.needs) do
    local is_met = false
    for _, name in ipairs(alternatives) do
      is_met = is_met or trace:has(name)
    end
    if not is_met then
      return table.concat(alternatives, " or ")
    end
  end
end

local function check_trace_count(chosen, count)
  local wanted = chosen.header.traces
  if wanted and (count < wanted.least or count > wanted.most) then
    local range = ""
    if wanted.most == math.huge then
      range = " or more"
    elseif wanted.most ~= wanted.least then
      range = " to " .. wanted.most
    end
    local noun = wanted.most == 1 and "trace" or "traces"
    messages.usage("%s takes %d%s %s, not %d", chosen.name, wanted.least, range, noun, count)
  end
end

local function check_needs(chosen, given)
  local lacking = chosen.header.needs[1] and script.unmet_need(chosen.header, given:trace())
  if lacking then
    local info = given:trace():info()
    local present = table.concat(append(append({}, info.metrics), info.fields), ", ")
    local template = "%s needs %s, which this trace does not have; it has: %s\n%s"
    local hint = chosen.header.hint
      or { help = "`profsh list TRACE` names the scripts that suit it" }
    messages.fail(
      1,
      template:format(chosen.name, lacking, present ~= "" and present or "nothing", hint.help)
    )
  end
end

--- Takes the script's @arg words from the front of the line's; the rest are traces.
local function take_arguments(chosen, line)
  for index, argument in ipairs(chosen.header.args) do
    if not line.words[index] then
      local usage = require("profsh.cli.help").usage(chosen)
      messages.usage("%s needs %s\nusage: %s", chosen.name, argument.name, usage)
    end
    line.own[argument.key] = parse.value(argument, line.words[index])
  end
  return table.move(line.words, #chosen.header.args + 1, #line.words, 1, {})
end

local function is_sandboxed(chosen, line)
  return line.settings.sandbox or line.author or path.is_untrusted(chosen)
end

--- The value of an option of type TRACE or RUNS. A default in the header is the script's choice
--- and not the user's, so for a sandboxed script it is subject to the sandbox's limits on paths.
local function open_option(option, value, chosen, given)
  local is_default = option.default and not given.line.typed[option.key]
  local chooser = given.line.author
  if is_default and not chooser and is_sandboxed(chosen, given.line) then
    chooser = { project = require("profsh.script.read_gate").project_of(chosen) }
  end
  local opened = {}
  for _, word in ipairs(option.repeatable and value or { value }) do
    for _, file in ipairs(option.value == "RUNS" and inputs.list(word, chooser) or { word }) do
      table.insert(opened, given:open(file, chooser))
    end
  end
  return (option.repeatable or option.value == "RUNS") and opened or opened[1]
end

--- Makes the paths that a project's script has as defaults relative to that project.
local function resolve_defaults(chosen, line)
  for _, option in ipairs(chosen.home and chosen.header.options or {}) do
    local is_default = option.default and option.default ~= "-" and not line.typed[option.key]
    if is_default and require("profsh.cli.options").PATH_TYPES[option.value] then
      local root = files.folder_of(chosen.home)
      local file = require("profsh.script.project").resolve(root, option.default)
      line.own[option.key] = option.repeatable and { file } or file
    end
  end
end

local function fill_opts(opts, chosen, line, given)
  for _, list in ipairs({ chosen.header.options, chosen.header.args }) do
    for _, option in ipairs(list) do
      local value = line.own[option.key]
      if option.value == "TRACE" or option.value == "RUNS" then
        value = open_option(option, value, chosen, given)
      end
      opts[option.key] = value
    end
  end
end

local function compile(chosen, line)
  if not is_sandboxed(chosen, line) then
    return loader.compile(chosen.text, chosen.file, _G)
  end
  if path.is_untrusted(chosen) and require("profsh.script.trust").remembered(chosen.home) then
    messages.note("the project has changed since `profsh trust`, so it runs in the sandbox again")
  end
  return require("profsh.script.sandbox").enter_script(chosen, chosen.text, line.author)
end

--- Moves each --sandbox from the words to the settings, before a script's header can claim it.
local function without_sandbox(words, settings)
  local kept = {}
  for _, word in ipairs(words) do
    if word == "--sandbox" then
      settings.sandbox = true
    else
      table.insert(kept, word)
    end
  end
  return kept
end

--- Parses the words for a script. One that is @raw gets those after its name as they are.
---@param chosen profsh.Script
---@param before string[]
---@param after string[]
---@return profsh.CommandLine
function script.parse(chosen, before, after)
  if chosen.problem then
    messages.fail(1, chosen.problem)
  end
  local forced = {}
  before, after = without_sandbox(before, forced), without_sandbox(after, forced)
  local line
  if chosen.header.raw then
    line = parse.line(before)
    append(line.words, after)
    append(line.named, after)
    line.settings.help = line.settings.help or #after == 1 and after[1] == "--help"
  else
    line = parse.line(append(before, after), chosen.header.options)
  end
  messages.is_quiet = messages.is_quiet or line.settings.quiet or false
  line.settings.sandbox, line.expands_inlines = forced.sandbox, chosen.header.inlines
  line.judges_damage = chosen.header.checks or line.own.allow_damaged ~= nil
  line.needs = {}
  for _, alternatives in ipairs(chosen.header.needs) do
    append(line.needs, alternatives)
  end
  return line
end

--- Whether the one trace that was named is to be compared with the host's.
local function compares_with_host(chosen, paths, line, host)
  local wanted = chosen.header.traces
  local compares = chosen.header.compares or wanted and wanted.least == 2
  return compares and #paths == 1 and not line.settings.inputs and host and host.inputs.paths[1]
end

--- Runs a script and completes its output. Returns the exit status.
---@param chosen profsh.Script
---@param line profsh.CommandLine
---@param host? profsh.Host
---@return integer
function script.run(chosen, line, host)
  if not host then -- at the prompt, .save may well replace a file that .run has run
    files.protect(chosen.file)
  end
  path.note_hiding(chosen)
  local paths = chosen.header.raw and {} or take_arguments(chosen, line)
  local old = compares_with_host(chosen, paths, line, host) and table.remove(paths)
  if not chosen.header.raw and not line.author and (not host or paths[1]) then
    config.apply(line, chosen.header.options, host and config.FOR_OPENING)
  end
  resolve_defaults(chosen, line)
  local given = inputs.new(paths, line, host and host.inputs)
  local run = session.begin(given, host and host.open_output(line.settings))
  path.beside = chosen
  if old then
    given:compare_with(old)
    table.insert(line.words, given.paths[1])
  end
  if not chosen.header.raw then
    check_trace_count(
      chosen,
      old and #given:traces() or chosen.header.traces and #given:each_path()
    )
    check_needs(chosen, given)
    fill_opts(run.opts, chosen, line, given)
  end
  run.arg = table.move(line.words, 1, #line.words, 1, { [0] = chosen.name })
  compile(chosen, line)(table.unpack(run.arg))
  return run:finish()
end

return script
