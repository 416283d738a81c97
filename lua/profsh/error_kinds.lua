-- The kinds of errors. An error is a plain string, as scripts expect, so the kind of the latest one
-- is kept beside it. The core records its errors in the same table.
local core = require("profsh.core")

local error_kinds = {}

---@type {message: string?, kind: profsh.ErrorKind?, subject: string?}
local latest = core.last_error

--- The value that Lua itself raises when an allocation fails.
local LUA_OUT_OF_MEMORY = "not enough memory"

--- Raises the message without a place: the shell adds the line of the script.
---@param kind profsh.ErrorKind
---@param message string
---@return any # never
function error_kinds.raise(kind, message)
  latest.message, latest.kind, latest.subject = message, kind, nil
  error(message, 0)
end

--- profsh.error_kind
---@param problem any what pcall gave
---@return profsh.ErrorKind?
---@return string? subject the text that a syntax error is in
function error_kinds.of(problem)
  if type(problem) == "table" then
    return rawget(problem, "kind"), rawget(problem, "subject")
  elseif problem == LUA_OUT_OF_MEMORY then
    return "no_memory"
  elseif problem == latest.message then
    return latest.kind, latest.subject
  end
end

local function settle(kind, ok, ...)
  if ok then
    return ...
  elseif error_kinds.of((...)) == kind then
    return nil, tostring((...))
  end
  error((...), 0)
end

--- Calls `work`. An error of this kind gives nil and its message, and any other is raised again.
---@param kind profsh.ErrorKind
---@param work function
---@return any ...
function error_kinds.catch(kind, work, ...)
  return settle(kind, pcall(work, ...))
end

--- profsh.if_applicable
---@param work function
---@return any ...
function error_kinds.if_applicable(work, ...)
  return error_kinds.catch("not_applicable", work, ...)
end

return error_kinds
