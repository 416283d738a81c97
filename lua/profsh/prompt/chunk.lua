-- Compiles what is typed at the prompt: as an expression if it is one, and so that its top-level
-- locals outlive it.
local loader = require("profsh.script.loader")

local chunk = {}

chunk.NAME = "prompt"

---@type string[]?
chunk.kept = nil

local function is_unfinished(problem)
  return problem ~= nil and problem:find("<eof>$") ~= nil
end

--- Wraps a statement so that, at its end, its locals are copied to the globals. Their names are
--- then in `chunk.kept`, which stays nil if the statement returns before its end.
local function keeping_locals(code, globals)
  -- The compiler may optimize a <const> local away, and it could then not be copied.
  code = code:gsub("^(%s*local%s+[%w_]+)%s*<const>", "%1")
  local compiled =
    load(("local __keep = ...; %s\n;__keep()"):format(code), "=" .. chunk.NAME, "t", globals)
  local function keep()
    chunk.kept = {}
    for index = 2, math.maxinteger do
      local name, value = debug.getlocal(2, index)
      if not name then
        break
      elseif name:find("^[%a_]") then
        globals[name] = value
        table.insert(chunk.kept, name)
      end
    end
  end
  return compiled and function()
    return compiled(keep)
  end
end

--- Returns a function, and whether the code is an expression. On failure returns nil, the error,
--- and whether more lines could complete the code.
---@param code string
---@param globals table
---@return function?, boolean|string, boolean?
function chunk.compile(code, globals)
  chunk.kept = nil
  local expression, expression_problem =
    load(loader.RETURN .. code, "=" .. chunk.NAME, "t", globals)
  if expression then
    return expression, true
  end
  local statement, problem = load(code, "=" .. chunk.NAME, "t", globals)
  if statement then
    return keeping_locals(code, globals) or statement, false
  end
  return nil, problem or "", is_unfinished(problem) or is_unfinished(expression_problem)
end

return chunk
