-- `| COMMAND` and `> FILE` at the end of a dot command.
local messages = require("profsh.messages")
local parse = require("profsh.cli.parse")
local screen = require("profsh.prompt.screen")
local system = require("profsh.system")

local redirection = {}

--- Splits a command at its first `|` or `>` that follows a blank and is outside quotes. Returns the
--- command, the sign, and what follows the sign.
---@param text string
---@return string command, string? sign, string? target
function redirection.split(text)
  for position, sign in text:gmatch("%s()([|>])") do
    local command = text:sub(1, position - 1)
    local _, open_quote, ends_in_word = parse.split_words(command)
    if not open_quote and not ends_in_word then
      local target = text:sub(position + 1):match("^%s*(.-)%s*$")
      if target == "" or target:find("^[|>]") then
        messages.usage("write | COMMAND or > FILE; to append, use | cat >> FILE")
      end
      return command, sign, target
    end
  end
  return text
end

--- Gives what `work` shows to a shell command, as its standard input.
---@param command string
---@param work function
function redirection.to_command(command, work)
  local captured <close> = screen.capture(work)
  io.stdout:flush()
  local status, reason = system.spawn({ "sh", "-c", command }, captured, io.stdout, io.stderr)
  if not status then
    messages.fail(1, "cannot run sh: " .. reason)
  end
end

return redirection
