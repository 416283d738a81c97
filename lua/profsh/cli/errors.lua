-- Runs Lua in protected mode, and reports errors at the line of the user's own script, without the
-- library's internal frames. PROFSH_TRACEBACK=1 shows those frames too.
local embedded = require("profsh.embedded")
local error_kinds = require("profsh.error_kinds")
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
  for level = 4, LEVELS_SEARCHED do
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

--- The message with its place in the user's code, and that place's callers.
local function locate(problem)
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

---@class profsh.Outcome
---@field status integer
---@field message? string
---@field kind? profsh.ErrorKind
---@field subject? string

--- The handler for errors. It returns plain data, since no code of the script may run once the
--- guard has ended.
---@return profsh.Outcome
local function describe(problem)
  local kind, subject = error_kinds.of(problem)
  local outcome =
    { status = 1, kind = kind, subject = type(subject) == "string" and subject or nil }
  if messages.is_failure(problem) then
    outcome.status = math.tointeger(problem.status) or 1
    outcome.message = problem.message and tostring(problem.message)
    return outcome
  elseif type(problem) ~= "string" then
    problem = require("profsh.present.inspect")(problem)
  end
  local failed = debug.getinfo(3, "f") -- level 2 is the C function that calls this handler
  local missing = failed and require("profsh.missing_members").explain(failed.func)
  if missing then
    problem = problem .. ": " .. missing
  end
  outcome.message = os.getenv("PROFSH_TRACEBACK") and debug.traceback(problem, 2) or locate(problem)
  return outcome
end

--- Whether malformed text came from the command line, perhaps through a script's option.
local function was_typed(text)
  for _, typed in ipairs(path.command_line and path.command_line.texts or {}) do
    if typed:find(text, 1, true) then
      return true
    end
  end
  return false
end

---@param outcome profsh.Outcome
local function status_of(outcome)
  local is_usage = outcome.kind == "syntax" and outcome.subject and was_typed(outcome.subject)
  return is_usage and 2 or outcome.status
end

--- Calls `work`, reports what goes wrong, and returns the exit status: what `work` returns, or else
--- 0.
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
  -- Lua calls no handler when it runs out of memory.
  local failure = type(result) == "table" and result
    or { status = 1, message = tostring(result), kind = error_kinds.of(result) }
  if was_capped and failure.kind == "no_memory" then
    failure.message = "the sandbox ran out of memory; allow more with --sandbox-memory SIZE"
  end
  if failure.message then
    local gate = package.loaded["profsh.script.read_gate"]
    local message = gate and gate.with_remedy(failure.message) or failure.message
    messages.report("error", reword and reword(message) or message)
  end
  return status_of(failure)
end

return errors
