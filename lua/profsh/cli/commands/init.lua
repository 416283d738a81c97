-- The commands that are not scripts. Each is the module profsh.cli.commands.NAME.
local files = require("profsh.files")
local messages = require("profsh.messages")
local parse = require("profsh.cli.parse")
local path = require("profsh.script.search_path")

local commands = {}

commands.NAMES = { "browse", "list", "help", "new", "test", "trust" }

---@type table<string, {usage: string, summary: string, text: string, options: profsh.Option[]}>
commands.BY_NAME = {
  browse = {
    usage = "browse [SCRIPT] TRACE...",
    summary = "Explore a trace on the whole screen",
    text = "It takes the opening and view options, such as --base. In it, ? lists the keys.",
    options = {
      {
        name = "--report",
        key = "report",
        value = "TEXT",
        repeatable = true,
        help = "Add a tab for a script with its options, such as 'callers malloc'",
      },
      {
        name = "--source-dir",
        key = "source_dir",
        value = "DIR",
        repeatable = true,
        help = "Where the source tree is now",
      },
    },
  },
  list = {
    usage = "list [TRACE]",
    summary = "List the scripts, or those that suit a trace",
    text = "It reads their headers, and runs none of them.",
    options = {},
  },
  help = {
    usage = "help [NAME]",
    summary = "Explain a script, or a name of the Lua API",
    text = "Try `profsh help top`, `profsh help api`, `profsh help trace` or `profsh help focus`.",
    options = {},
  },
  new = {
    usage = "new NAME [--from SCRIPT]",
    summary = "Start a script of your own",
    text = "It goes in the repository's .profsh/, or outside a repository in your config folder.\n"
      .. "A NAME that ends in .lua goes in the working directory.\n"
      .. "views/NAME starts a saved view, and readers/NAME a reader.",
    options = { { name = "--from", key = "from", value = "SCRIPT", help = "Start from a copy" } },
  },
  trust = {
    usage = "trust [--revoke]",
    summary = "Let the project's scripts run outside the sandbox",
    text = "It lists what each .profsh/ holds. Any later change to those files ends the trust.",
    options = { { name = "--revoke", key = "revoke", help = "End the trust now" } },
  },
  test = {
    usage = "test [FOLDER] [--update]",
    summary = "Check that commands still print their saved outputs",
    text = 'In a file *.test, each line "$ profsh ..." is followed by what it must print.',
    options = { { name = "--update", key = "update", help = "Save what is printed now instead" } },
  },
}

local COMES_FIRST = { list = true, help = true, new = true, test = true }

--- Whether no script can have this name. Every other command yields to a team's script.
---@param name string
---@return boolean
function commands.comes_first(name)
  return COMES_FIRST[name] == true
end

--- The command that a word stands for: NAME, or bundled/NAME where a script hides it.
---@param word string
---@return string?
function commands.named(word)
  local name = word:gsub("^bundled/", "")
  if not commands.BY_NAME[name] then
    return nil
  end
  local rival = name == word and not COMES_FIRST[name] and path.find(name)
  if rival then
    messages.note(("%s hides bundled/%s"):format(path.full_name(rival), name))
  end
  return not rival and name or nil
end

--- Parses a command's words. For --help it prints the help and ends the run.
---@param name string
---@param words string[]
---@return profsh.CommandLine
function commands.parse(name, words)
  local line = parse.line(words, commands.BY_NAME[name].options)
  if line.settings.help then
    files.write("-", require("profsh.cli.help").of_command(name) .. "\n")
    messages.fail(0)
  end
  return line
end

return commands
