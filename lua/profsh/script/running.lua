-- The run in progress: a script, or a session at the prompt. A front end sets it, and the globals
-- of scripts and the sandbox read it.
local running = {}

---@type profsh.Run
running.current = nil

--- The members of profsh that run another script, each with the sandboxed caller, if any, as its
--- first argument. A front end sets them.
---@type table<string, function>
running.nesting = {}

--- The globals that belong to a run. They are looked up on each use, so traces open lazily.
running.GLOBALS = {
  trace = function(run)
    return run.inputs:trace()
  end,
  traces = function(run)
    return run.inputs:traces()
  end,
  opts = function(run)
    return run.opts
  end,
  arg = function(run)
    return run.arg
  end,
}

--- The `__index` of a table of globals.
---@param name any
---@return any
function running.global(_, name)
  if running.GLOBALS[name] and running.current then
    return running.GLOBALS[name](running.current)
  end
end

return running
