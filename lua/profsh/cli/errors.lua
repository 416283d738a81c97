-- Runs Lua under guard, and words its errors for the user: at the line of their own script,
-- without the library's insides. PROFSH_TRACEBACK=1 shows those too.
local embedded = require("profsh.embedded")
local interrupts = require("profsh.interrupts")
local messages = require("profsh.messages")
local path = require("profsh.script.search_path")

local errors = {}

errors.INTERRUPTED = 130

local OWN_PLACE = "^" .. embedded.chunk_prefix:sub(2):gsub("%p", "%%%0") .. "[^:]*:%d+: "
local CALLERS_SHOWN, LEVELS_SEARCHED = 6, 200

--- The message without the file and line that it begins with, if those are profsh's own.
---@param message string
---@return string
function errors.without_own_place(message)
  return (message:gsub(OWN_PLACE, ""))
end

--- The frames of the user's code on the stack, innermost first.
local function user_frames()
  local frames = {}
  for level = 3, LEVELS_SEARCHED do
    local frame = debug.getinfo(level, "Sl")
    if not frame then
      break
    elseif frame.currentline > 0 and frame.source:find(embedded.chunk_prefix, 1, true) ~= 1 then
      local name = frame.source:match("^[@=](.*)") or frame.short_src
      table.insert(frames, {
        place = ("%s:%d"):format(name, frame.currentline),
        as_lua_writes = ("%s:%d: "):format(frame.short_src, frame.currentline),
      })
    end
  end
  return frames
end

--- Gives plain data: once the guard has ended, no code of the script may run.
local function describe(problem)
  if messages.is_failure(problem) then
    local message = problem.message and tostring(problem.message)
    return { status = math.tointeger(problem.status) or 1, message = message }
  elseif type(problem) ~= "string" then
    problem = require("profsh.render.inspect")(problem)
  end
  if os.getenv("PROFSH_TRACEBACK") then
    return debug.traceback(problem, 2)
  end
  local frames, first = user_frames(), 1
  problem = errors.without_own_place(problem)
  for index, frame in ipairs(frames) do
    if problem:sub(1, #frame.as_lua_writes) == frame.as_lua_writes then
      problem, first = problem:sub(#frame.as_lua_writes + 1), index
      break
    end
  end
  local lines = { frames[first] and frames[first].place .. ": " .. problem or problem }
  for index = first + 1, math.min(#frames, first + CALLERS_SHOWN) do
    table.insert(lines, "called from " .. frames[index].place)
  end
  return table.concat(lines, "\n")
end

--- How the core quotes text that it cannot parse.
local MALFORMED = {
  "in the expression '(.-)': ",
  "bad regular expression (/.*/), at character",
  "bad replacement '(.*)'",
}

--- A script passes its options on unseen, so only the error tells that the user mistyped one.
local function blames_command_line(message)
  for _, pattern in ipairs(MALFORMED) do
    local quoted = message:match(pattern)
    for _, typed in ipairs(quoted and path.command_line and path.command_line.texts or {}) do
      if typed:find(quoted, 1, true) then
        return true
      end
    end
  end
  return false
end

--- Calls `work`, reports what goes wrong, and gives the exit status: what `work` gives, or else 0.
---@param work fun(): integer?
---@param reword? fun(message: string): string
---@return integer
function errors.guard(work, reword)
  local sandbox = package.loaded["profsh.script.sandbox"]
  if sandbox then
    sandbox.resume()
  end
  local outcome, result = interrupts.protect(work, describe)
  sandbox = package.loaded["profsh.script.sandbox"]
  local was_capped = sandbox and sandbox.leave()
  if outcome == "done" then
    return result or 0
  elseif outcome == "interrupted" then
    return errors.INTERRUPTED
  end
  local failure = type(result) == "table" and result or { status = 1, message = tostring(result) }
  local message = failure.message
  if
    message
    and was_capped
    and (message:find("not enough memory") or message:find("out of memory"))
  then
    message = "the sandbox ran out of memory; allow more with --sandbox-memory SIZE"
  end
  if message then
    messages.report("error", reword and reword(message) or message)
  end
  return message and blames_command_line(message) and 2 or failure.status
end

return errors
