-- Decides what may be written while the sandbox is in use: the file that the user named with -o,
-- and whatever the user's own code saves.
local embedded = require("profsh.embedded")
local files = require("profsh.files")
local gate = require("profsh.script.read_gate")
local path = require("profsh.script.search_path")
local system = require("profsh.system")

local write_gate = {}

--- The chunk names of all sandboxed code. It chooses some of them itself, but by taking the name
--- of the user's code it can only deny that code its right to save.
local sandboxed_chunks = {}

---@param name string
function write_gate.add_sandboxed_chunk(name)
  sandboxed_chunks[name] = true
end

--- Whether the write under way is a `trace:save` or `profsh.write_file` that stands in the user's
--- own code. A tail call leaves no frame of its caller, and so could be anyone's.
local function is_asked_for_by_user()
  local called
  for level = 2, math.maxinteger do
    local frame = debug.getinfo(level, "Snft")
    if not frame or sandboxed_chunks[frame.source] then
      return false
    elseif frame.what ~= "C" and frame.source:find(embedded.chunk_prefix, 1, true) ~= 1 then
      return called.func == files.write_file
        or called.namewhat == "method" and called.name == "save"
    elseif frame.istailcall then
      return false
    end
    called = frame
  end
end

--- Whether a file's bytes would be taken for markup, or reach a terminal.
local function is_shown_as_markup(file)
  return files.is_page(file) or system.stat(file) == "other"
end

--- Raises unless the file may be written.
---@param file string
---@param is_script_sandboxed boolean false if only a view, a reader or a module is
function write_gate.check(file, is_script_sandboxed)
  local line = path.command_line or { settings = {} }
  if not line.settings.sandbox and is_asked_for_by_user() then
    return
  elseif file ~= line.users_output then
    error(gate.refusal(("writing %s, which is not the file after -o"):format(file)), 0)
  elseif is_script_sandboxed and is_shown_as_markup(file) then
    error(gate.refusal(("writing %s other than with show or print"):format(file)), 0)
  end
end

return write_gate
