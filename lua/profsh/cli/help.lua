-- The text of --help, for profsh and for a script.
local commands = require("profsh.cli.commands")
local escape = require("profsh.escape")
local format = require("profsh.format")
local options = require("profsh.cli.options")
local path = require("profsh.script.search_path")

local help = {}

local NAME_WIDTH, PAGE_WIDTH = 26, 100

help.SYNOPSIS = {
  { "SCRIPT [OPTION...] TRACE...", "Run a report: a file *.lua, or a name from `profsh list`" },
  { "[OPTION...] [TRACE...]", "Open the prompt, or run the script on standard input" },
  { "-e CODE [OPTION...] TRACE...", "Run a line of Lua" },
}
for _, name in ipairs(commands.NAMES) do
  table.insert(help.SYNOPSIS, { commands.BY_NAME[name].usage, commands.BY_NAME[name].summary })
end

help.WORDS = [[
TRACE is a file, a folder, or - for standard input. Its format and compression are detected, and
several traces are merged. MATCHER is a function's name or a /regex/, optionally prefixed with
name=, module=, class= or file=. Options may appear anywhere; view options apply in order.]]

--- A term with its explanation, wrapped beside it.
---@param term string
---@param text string
---@param width? integer of the term's column
---@return string
function help.entry(term, text, width)
  width = width or NAME_WIDTH
  local lines, line = {}, "  " .. term
  if format.width(term) > width - 2 and text ~= "" then
    lines[1], line = line, ""
  end
  for word in text:gmatch("%S+") do
    if format.width(line) + 1 + format.width(word) > PAGE_WIDTH then
      lines[#lines + 1], line = line, ""
    end
    line = format.pad(line, width + 1) .. " " .. word
  end
  lines[#lines + 1] = line
  return table.concat(lines, "\n")
end

--- An option as it is typed: `-o, --output FILE`.
---@param option profsh.Option|profsh.CommonOption
---@return string
function help.spelling(option)
  local short = option.short and option.short ~= option.name and option.short .. ", " or ""
  local value = option.implied and "[" .. option.value .. "]" or option.value
  return short
    .. option.name
    .. (option.alias and ", " .. option.alias or "")
    .. (value and " " .. value or "")
    .. (option.second and " " .. option.second or "")
end

--- A script's one-line synopsis.
---@param chosen profsh.Script
---@return string
function help.usage(chosen)
  local words = { "profsh", chosen.origin == "file" and chosen.file or chosen.name, "[OPTION...]" }
  for _, argument in ipairs(chosen.header.args) do
    table.insert(words, argument.name)
  end
  local traces = chosen.header.traces or { least = 1, most = math.huge }
  for _ = 1, math.min(traces.least, 3) do
    table.insert(words, "TRACE")
  end
  local rest = ""
  if traces.most > traces.least then
    rest = traces.least > 0 and "..." or " [TRACE...]"
  end
  return table.concat(words, " ") .. rest
end

---@param chosen profsh.Script
---@return string
function help.of_script(chosen)
  local found, parts = chosen.header, {}
  local function add(text)
    if text ~= "" then
      table.insert(parts, text)
    end
  end
  add(found.raw and "" or "usage: " .. help.usage(chosen))
  add(found.summary)
  add(found.description)
  local entries, needs = {}, {}
  for _, argument in ipairs(found.args) do
    table.insert(entries, help.entry(argument.name, argument.help))
  end
  for _, option in ipairs(found.options) do
    local default = option.default and (" (default: %s)"):format(option.default) or ""
    local repeats = option.repeatable and " (repeatable)" or ""
    table.insert(entries, help.entry(help.spelling(option), option.help .. default .. repeats))
  end
  add(table.concat(entries, "\n"))
  for index, alternatives in ipairs(found.needs) do
    needs[index] = table.concat(alternatives, " or ")
  end
  add(needs[1] and "Needs a trace with " .. table.concat(needs, ", and ") .. "." or "")
  add(found.hint and found.hint.help or "")
  add(found.raw and "" or "`profsh --help` lists the options that every script has.")
  return escape.lines(table.concat(parts, "\n\n")) .. "\n"
end

---@param name string
---@return string?
function help.of_command(name)
  local command = commands.BY_NAME[name]
  if not command then
    return nil
  end
  local lines =
    { ("usage: profsh %s\n\n%s.\n%s"):format(command.usage, command.summary, command.text) }
  for _, option in ipairs(command.options) do
    table.insert(lines, help.entry(help.spelling(option), option.help))
  end
  return table.concat(lines, "\n")
end

---@return string
function help.general()
  local lines = { "profsh reads profiler logs, and reports on them with Lua scripts.", "" }
  for _, form in ipairs(help.SYNOPSIS) do
    table.insert(lines, help.entry("profsh " .. form[1], form[2], 38))
  end
  table.insert(lines, "\n" .. help.WORDS .. "\n")
  table.insert(lines, help.entry("Scripts:", escape.terminal(table.concat(path.names(), " ")), 10))
  local group
  for _, option in ipairs(options.common) do
    if option.group ~= group then
      group = option.group
      table.insert(lines, "\n" .. group)
    end
    table.insert(lines, help.entry(help.spelling(option), option.help))
  end
  table.insert(
    lines,
    "\nExit status: 0 done, 1 bad input or script, 2 bad usage, 3 a check failed."
  )
  return table.concat(lines, "\n") .. "\n"
end

return help
