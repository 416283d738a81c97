---@meta profsh.embedded

--- The files under lua/ and scripts/, as built into the binary, by their path in the source tree.
local embedded = {}

--- What stands before a path in the name of its chunk.
---@type string
embedded.chunk_prefix = nil

---@param path string
---@return string?
function embedded.read(path) end

--- The names of the files, not the folders, in a folder.
---@param folder string
---@return string[]
function embedded.list(folder) end

return embedded
