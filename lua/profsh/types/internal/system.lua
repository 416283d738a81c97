---@meta profsh.system

--- What Lua's own library lacks. A call that the system refuses gives nil and the reason.
local system = {}

--- The columns and rows, if the file is a terminal.
---@param file file*
---@return integer?, integer?
function system.terminal(file) end

--- How many columns of a terminal a character takes.
---@param code_point integer
---@return integer
function system.character_width(code_point) end

--- Makes the controlling terminal the standard input.
---@return true?, string?
function system.reopen_terminal() end

--- What is at a path, following links, and a string that is equal for the same file.
---@param path string
---@return "file"|"folder"|"other"|nil, string
function system.stat(path) end

--- The absolute path without links.
---@param path string
---@return string?, string?
function system.real_path(path) end

--- The names in a folder but for hidden ones, sorted; none if it cannot be listed.
---@param path string
---@return string[]
function system.list_folder(path) end

--- The same, with the hidden ones.
---@param path string
---@return string[]?, string?
function system.list_all(path) end

--- The SHA-256 of a file, in hexadecimal.
---@param path string
---@return string?, string?
function system.sha256(path) end

--- Makes a folder and those above it.
---@param path string
---@return true?, string?
function system.make_folders(path) end

--- A file that takes the path's place on `commit`. Closing it discards it.
---@param path string
---@return file*?, string?
function system.draft(path) end

--- Flushes a file, and fails if any write to it has. A draft is closed and put in its place.
---@param file file*
---@return true?, string?
function system.commit(file) end

--- A file in memory.
---@return file*?, string?
function system.scratch() end

--- Runs a program from PATH and gives its exit status; that of a signal is 128 and up.
---@param argv string[]
---@param stdin file*
---@param stdout file*
---@param stderr file*
---@param folder? string
---@return integer?, string?
function system.spawn(argv, stdin, stdout, stderr, folder) end

--- Sets the process's limit on writable memory, -1 for none, and gives the one before.
---@param bytes integer
---@return integer?, string?
function system.limit_memory(bytes) end

--- Confines what the core reads to these real paths, of files or folders. Nil lifts that.
---@param roots? string[]
function system.confine(roots) end

--- Whether `confine` allows the path.
---@param path string
---@return boolean
function system.may_read(path) end

return system
