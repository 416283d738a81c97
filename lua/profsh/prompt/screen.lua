-- The prompt's standard output, as a draft that can hold text back and page it if it is long.
local files = require("profsh.files")
local format = require("profsh.format")
local system = require("profsh.system")

---@class profsh.Screen: profsh.Draft
---@field is_redirected? boolean
local screen = files.create("-", true)

local PAGER = 'export LESS="${LESS-FRX}"; eval "exec ${PAGER:-less}" 2>/dev/null'
local NOT_FOUND = 127

--- Commits nothing and is never closed, as one run after another writes to it.
function screen.commit() end
function screen.close() end

--- Holds back what is written from now on. Returns false if it is already being held, or if there
--- is no terminal.
---@return boolean
function screen.hold()
  local can_hold = screen.file == io.stdout and system.terminal(io.stdout) ~= nil
  screen.file = can_hold and assert(system.scratch()) or screen.file
  return can_hold
end

local function fits(file, columns, rows)
  for line in file:lines() do
    rows = rows - math.max(1, math.ceil(format.width((line:gsub("\27%[[%d;]*m", ""))) / columns))
    if rows < 1 then
      return false
    end
  end
  return true
end

--- Sends all that `work` writes to a scratch file, and returns that file at its start.
---@param work function
---@return file*
function screen.capture(work)
  local captured = assert(system.scratch())
  screen.file, screen.is_redirected = captured, true
  io.output(captured)
  work()
  screen.file, screen.is_redirected = io.stdout, false
  io.output(io.stdout)
  captured:seek("set")
  captured:flush() -- updates the file descriptor's position, which another program may share
  return captured
end

--- Drops what was held back.
function screen.discard()
  if screen.file ~= io.stdout then
    io.output(io.stdout)
    screen.file:close()
    screen.file, screen.is_redirected = io.stdout, false
  end
end

--- Writes what was held back.
function screen.release()
  if screen.is_redirected then -- the command has failed
    screen.discard()
  end
  if screen.file == io.stdout then
    return
  end
  local held <close> = screen.file
  screen.file = io.stdout
  held:seek("set")
  local is_short = fits(held, system.terminal(io.stdout))
  held:seek("set")
  held:flush() -- updates the file descriptor's position, which the pager shares
  local status = not is_short and system.spawn({ "sh", "-c", PAGER }, held, io.stdout, io.stderr)
  if not status or status == NOT_FOUND then
    io.stdout:write(held:read("a"))
  end
end

return screen
