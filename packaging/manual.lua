--- Prints the manual page, from the tables that --help reads.
-- @traces 0
local help = require("profsh.cli.help")
local options = require("profsh.cli.options")
local path = require("profsh.script.search_path")
local script = require("profsh.cli.script")

local function roff(text)
  text = text:gsub("\\", "\\e"):gsub("%-", "\\-"):gsub("'", "\\(aq")
  return (text:gsub("`(.-)`", "\\fB%1\\fR"):gsub("^%.", "\\&."))
end

local function entry(term, text)
  print((".TP\n\\fB%s\\fR\n%s"):format(roff(term), roff(text)))
end

print(('.TH PROFSH 1 "" "profsh %s" "User Commands"'):format(profsh.version))
print(".SH NAME\nprofsh \\- a scriptable analysis shell for profiler logs\n.SH SYNOPSIS")
for _, form in ipairs(help.SYNOPSIS) do
  entry("profsh " .. form[1], form[2] .. ".")
end

print(".SH DESCRIPTION")
print("profsh reads a profiler's log, finds its symbols and adds up its events. Every report is a")
print(roff("Lua script. The formats are: " .. table.concat(profsh.formats, ", ") .. "."))
print(".PP\n" .. roff(help.WORDS) .. "\n.SH SCRIPTS")
for _, source in ipairs(path.list()) do
  if source.origin == "bundled" and not script.is_module(script.read(source)) then
    entry(source.name, script.read(source).header.summary)
  end
end

print(".SH OPTIONS")
local group
for _, option in ipairs(options.common) do
  if option.group ~= group then
    group = option.group
    print(".SS " .. group)
  end
  entry(help.spelling(option), option.help .. ".")
end

print(".SH EXIT STATUS")
entry("0", "Done.")
entry("1", "Bad input, or an error in a script.")
entry("2", "Bad usage.")
entry("3", "A check failed.")

print(".SH ENVIRONMENT")
entry("PROFSH_PATH", "Folders of scripts, separated by colons. They are searched first.")
entry("PROFSH_TRACEBACK", "If set, an error comes with the whole Lua stack.")
entry("NO_COLOR", "If not empty, nothing is coloured.")
entry("PAGER", "The pager for long output at the prompt; by default, less.")

print(".SH FILES")
entry("~/.config/profsh/", "Your own scripts, views and readers. XDG_CONFIG_HOME moves it.")
entry(
  ".profsh/",
  "A project's scripts, in or above the working directory. They are sandboxed until trusted."
)
entry("~/.local/state/profsh/history", "The prompt's history. XDG_STATE_HOME moves it.")
print(".SH SEE ALSO\n" .. roff("`profsh help api`, and the pages in share/doc/profsh."))
