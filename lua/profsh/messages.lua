-- What profsh says on standard error, and the failures that carry an exit status.
local escape = require("profsh.escape")
local system = require("profsh.system")

local messages = {}

local COLOURS = { error = "1;31", warning = "1;33", note = "1;36", ["check failed"] = "1;31" }

--- The level of each message that has been printed.
local already_said = {}

--- For each level, the number of each message's latest report, whether or not that was printed.
local reported, report_count = { warning = {}, note = {} }, 0

--- True under --quiet, which drops notes.
messages.is_quiet = false

--- Whether output to this file should use colour.
---@param file file*
---@return boolean
function messages.has_colour(file)
  local unwanted = (os.getenv("NO_COLOR") or "") ~= "" or os.getenv("TERM") == "dumb"
  return not unwanted and system.terminal(file) ~= nil
end

--- Takes the messages instead of standard error, while a front end has the whole screen.
---@type fun(level: string, text: string)?
messages.listener = nil

--- Writes "profsh: LEVEL: TEXT". A warning or a note is said once, however often it is reported.
---@param level "error"|"warning"|"note"|"check failed"
---@param text string
function messages.report(level, text)
  if reported[level] then
    report_count = report_count + 1
    reported[level][text] = report_count
  end
  if level == "note" and messages.is_quiet then
    return
  elseif level == "warning" or level == "note" then
    if already_said[text] then
      return
    end
    already_said[text] = level
  end
  if messages.listener then
    return messages.listener(level, text)
  end
  local label = level .. ":"
  if messages.has_colour(io.stderr) then
    label = ("\27[%sm%s\27[0m"):format(COLOURS[level], label)
  end
  io.stdout:flush()
  io.stderr:write(("profsh: %s %s\n"):format(label, (escape.lines(text):gsub("\n", "\n  "))))
end

--- Returns a function that lists the warnings or the notes that are reported from now on.
---@return fun(level: "warning"|"note"): string[]
function messages.listen()
  local before = report_count
  return function(level)
    local numbers, texts = reported[level], {}
    for text, number in pairs(numbers) do
      if number > before then
        table.insert(texts, text)
      end
    end
    table.sort(texts, function(a, b)
      return numbers[a] < numbers[b]
    end)
    return texts
  end
end

--- Tells the user, on standard error, something that helps to read the results.
---@param text string
function messages.note(text)
  messages.report("note", tostring(text))
end

--- A note about the command itself, such as a matcher that matches nothing. Unlike a note about the
--- trace, it is printed again for a later command at the prompt.
---@param text string
function messages.note_on_command(text)
  messages.report("note", text)
  already_said[text] = "command"
end

--- Begins a new command at the prompt: all but the notes about traces can be printed again.
function messages.forget()
  for text, level in pairs(already_said) do
    if level ~= "note" then
      already_said[text] = nil
    end
  end
end

--- An error that is no fault of the script, and so is reported without a file and line.
---@class profsh.Failure
---@field status integer
---@field message? string
---@field kind? profsh.ErrorKind
---@field subject? string
local Failure = {}

function Failure:__tostring()
  return self.message or "exit"
end

--- Ends the run with this exit status.
---@param status integer
---@param message? string
---@return any # never, but so that it can end an `or`
function messages.fail(status, message)
  error(setmetatable({ status = status, message = message }, Failure))
end

--- Ends the run for an error that was caught, in other words but with the same kind.
---@param problem string
---@param message string
---@return any # never
function messages.fail_for(problem, message)
  local kind, subject = require("profsh.error_kinds").of(problem)
  error(setmetatable({ status = 1, message = message, kind = kind, subject = subject }, Failure))
end

--- Ends the run for a mistake on the command line.
---@param template string as for string.format
---@return any # never
function messages.usage(template, ...)
  return messages.fail(2, template:format(...))
end

---@param problem any
---@return boolean
function messages.is_failure(problem)
  return getmetatable(problem) == Failure
end

--- "; did you mean X?" for the candidate that is nearest to a mistyped word, if one is near.
---@param word string
---@param candidates string[]
---@return string
function messages.hint(word, candidates)
  local nearest = require("profsh.suggest")(word, candidates)
  return nearest and ("; did you mean %s?"):format(nearest) or ""
end

return messages
