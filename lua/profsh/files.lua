-- Reading and writing files. Whatever profsh itself writes goes through `files.create`, so that it
-- is written whole or not at all, never over an input, and never from the sandbox.
local core = require("profsh.core")
local embedded = require("profsh.embedded")
local messages = require("profsh.messages")
local system = require("profsh.system")

local files = {}

--- Stands for the root of the files that are built into the binary.
files.BUNDLED = embedded.chunk_prefix:sub(2, -2)

--- Set while the sandbox is in use. It binds trusted scripts too, since a sandboxed view or module
--- can make up the paths and names that they go on to use.
---@class profsh.FileGuard
---@field check_write fun(path: string) raises unless the path may be written
---@field refusal_to_read fun(path: string): string? why the path may not be read, if so
---@field with_remedy fun(message: string): string
---@field print fun(text: string) takes what is saved to standard output

---@type profsh.FileGuard?
files.guard = nil

local BLOCK_SIZE, LARGEST_TEXT = 64 << 10, 256 << 20

local HEAD_SIZE = 16

local inputs = {}

--- By path: how often it has been written.
local commits = {}

local function bundled_part(path)
  return path:sub(1, #files.BUNDLED + 1) == files.BUNDLED .. "/" and path:sub(#files.BUNDLED + 2)
end

---@param path string
---@return string
function files.folder_of(path)
  return path:match("^(.+)/[^/]*$") or path:match("^/") or "."
end

--- Whether a browser would take a file of this name for markup.
---@param path string
---@return boolean
function files.is_page(path)
  local name = path:lower()
  return (name:find("%.svg$") or name:find("%.x?html?$")) ~= nil
end

---@param path string
---@return boolean
function files.is_file(path)
  local bundled = bundled_part(path)
  if bundled then
    return embedded.read(bundled) ~= nil
  end
  return system.stat(path) == "file"
end

--- The names in a folder, sorted; none if it cannot be listed.
---@param folder string
---@return string[]
function files.list(folder)
  local bundled = bundled_part(folder)
  return bundled and embedded.list(bundled) or system.list_folder(folder)
end

--- All of a file, or of standard input for "-".
---@param path string
---@return string
function files.read(path)
  local bundled = bundled_part(path)
  if bundled then
    return assert(embedded.read(bundled))
  end
  local function read_all(file)
    local blocks = {}
    repeat
      local block, reason = file:read(BLOCK_SIZE)
      blocks[#blocks + 1] = block
      if reason or #blocks * BLOCK_SIZE > LARGEST_TEXT then
        reason = reason or "it is past the limit of 256 MiB for a script or a list"
        messages.fail(1, ("cannot read %s: %s"):format(path, reason))
      end
    until not block
    return table.concat(blocks)
  end
  if path == "-" then
    return read_all(io.stdin)
  end
  local file <close>, reason = io.open(path, "rb")
  return read_all(file or messages.fail(1, "cannot read " .. reason))
end

--- Reads a text file however an editor saved it. Returns UTF-8 without a byte-order mark, with
--- lines that end in LF. The rule is the same as for traces: see include/profsh/text_input.h.
---@param path string
---@return string
function files.read_text(path)
  local text, reason = core.decode_text(files.read(path))
  if not text then
    messages.fail(1, ("%s: %s"):format(path, reason))
  end
  return text
end

--- profsh.read_text
---@param path string
---@return string
function files.read_text_for_script(path)
  local refusal = files.guard and path ~= "-" and files.guard.refusal_to_read(path)
  if refusal then
    error(refusal, 0)
  end
  return files.read_text(path)
end

--- profsh.is_file
---@param path string
---@return boolean
function files.is_file_for_script(path)
  local refusal = files.guard and files.guard.refusal_to_read(path)
  if refusal then
    messages.note(files.guard.with_remedy(refusal))
    return false
  end
  return files.is_file(path)
end

--- Marks a file, or a folder with what it holds, as an input.
---@param path string
function files.protect(path)
  local kind, identity = system.stat(path == "-" and "/dev/stdin" or path)
  if kind == "file" or kind == "folder" then
    inputs[identity] = path
  end
end

--- The input that a file lies in: a folder of traces, or at any depth a folder that is one trace.
local function input_around(real_path)
  local folder, is_direct = real_path, true
  while folder ~= "/" do
    folder = files.folder_of(folder)
    local input = inputs[select(2, system.stat(folder))]
    if input and is_direct then
      return input
    elseif input then
      local _, traces = pcall(core.list_traces, { folder })
      for _, trace in ipairs(type(traces) == "table" and traces or {}) do
        if real_path:sub(1, #trace + 1) == trace .. "/" then
          return input
        end
      end
    end
    is_direct = false
  end
end

local function refuse_input(path)
  local kind, identity = system.stat(path)
  local real_path = kind == "file" and system.real_path(path)
  local input = real_path
    and (inputs[identity] or input_around(real_path) or core.was_read(path) and path)
  if input then
    messages.usage("cannot write %s: that would overwrite the input %s", path, input)
  end
end

--- A file being written. Nothing changes at its path until `commit`; closing discards it.
---@class profsh.Draft
---@field path string
---@field file file*
---@field head? string the first bytes that went through `write`
---@field package commits_before? integer
---@field package print? fun(text: string) takes the content at `commit`
local Draft = {}
Draft.__index = Draft

local function check_written(path, ok, reason)
  return ok or messages.fail(1, ("cannot write %s: %s"):format(path, reason))
end

---@param ... string
function Draft:write(...)
  check_written(self.path, self.file:write(...))
  if not self.head or #self.head < HEAD_SIZE then
    self.head = ((self.head or "") .. table.concat({ ... })):sub(1, HEAD_SIZE)
  end
end

function Draft:commit()
  if self.print then
    check_written(self.path, self.file:seek("set"))
    self.print(self.file:read("a"))
    return
  elseif self.commits_before and self.commits_before ~= (commits[self.path] or 0) then
    -- A script has itself written the file that -o names.
    if self.file:seek("cur") == 0 then
      return
    end
    local template = "the script has written %s itself, so what it shows or prints has no file"
    messages.fail(1, template:format(self.path))
  elseif self.file ~= io.stdout then
    refuse_input(self.path) -- again, as a script may have opened it meanwhile
    commits[self.path] = (commits[self.path] or 0) + 1
  end
  check_written(self.path, system.commit(self.file))
end

function Draft:close()
  if self.file ~= io.stdout and io.type(self.file) == "file" then
    self.file:close()
  end
end
Draft.__close = Draft.close

--- Starts writing a file, or standard output for "-". A device or a pipe is written in place.
---@param path string
---@param by_user? boolean the user has asked for just this, so the sandbox has no say
---@return profsh.Draft
function files.create(path, by_user)
  local guard = not by_user and files.guard
  if path == "-" or path == "/dev/stdout" then
    local file = guard and assert(system.scratch()) or io.stdout
    return setmetatable(
      { path = "standard output", file = file, print = guard and guard.print or nil },
      Draft
    )
  elseif guard then
    guard.check_write(path)
  end
  refuse_input(path)
  local kind, file, reason = system.stat(path), nil, nil
  if kind == "other" then
    file, reason = io.open(path, "wb")
  elseif kind ~= "folder" then
    file, reason = system.draft(system.real_path(path) or path)
  end
  check_written(path, file, reason or "it is a folder")
  local commits_before = kind ~= "other" and (commits[path] or 0) or nil
  return setmetatable({ path = path, file = file, commits_before = commits_before }, Draft)
end

--- A draft whose content goes nowhere.
---@return profsh.Draft
function files.discarding()
  return files.create("/dev/null", true)
end

---@param path string
---@param content string
---@param by_user? boolean
function files.write(path, content, by_user)
  local draft <close> = files.create(path, by_user)
  draft:write(content)
  draft:commit()
end

--- profsh.write_file
---@param path string
---@param content string
---@param options? {make_folders?: boolean}
function files.write_file(path, content, options)
  if options and options.make_folders then
    if files.guard then
      files.guard.check_write(path)
    end
    check_written(path, system.make_folders(files.folder_of(path)))
  end
  files.write(path, content)
end

return files
