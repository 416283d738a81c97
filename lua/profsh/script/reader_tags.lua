-- What the readers on the script path say of themselves in their opening comments. Nothing is run.
local header = require("profsh.script.header")
local loader = require("profsh.script.loader")
local path = require("profsh.script.search_path")

local reader_tags = {}

---@class profsh.DeclaredReader
---@field name string
---@field is_binary? boolean
---@field [integer] {grade: string, pattern: string}

--- The tags of a reader; nil if it has none, and so opens its file itself.
---@param source profsh.Source
---@return profsh.DeclaredReader?
function reader_tags.of(source)
  local found, problem = header.parse(loader.read(source))
  if found.reader and problem then
    error(("%s:%s"):format(source.file, problem), 0)
  elseif found.reader then
    found.reader.name = source.name
  end
  return found.reader
end

--- The readers that may be chosen for a file without being named, in the order of the path. Those
--- of a project that is not trusted are not even read.
---@return profsh.DeclaredReader[]
function reader_tags.detectable()
  local found = {}
  for _, source in ipairs(path.list_in_order("readers")) do
    if path.is_untrusted(source) and source.hides and source.hides.origin == "bundled" then
      source = path.find(path.full_name(source.hides), "readers") --[[@as profsh.Source]]
    end
    local declared = not path.is_untrusted(source) and reader_tags.of(source)
    if declared then
      table.insert(found, declared)
    end
  end
  return found
end

return reader_tags
