-- What the readers on the script path say of themselves in their opening comments. Nothing is run.
local path = require("profsh.script.search_path")

local reader_tags = {}

local GRADES = { magic = true, shape = true, marker = true, weak = true }

---@class profsh.DeclaredReader
---@field name string
---@field is_binary boolean
---@field [integer] {grade: string, pattern: string}

--- The tags of a reader; nil if it has none, and so opens its file itself.
---
--- This runs whenever a text format is opened, so it looks for just two tags rather than loading
--- script/header.lua.
---@param source profsh.Source
---@return profsh.DeclaredReader?
function reader_tags.of(source)
  local declared, is_tagged, has_begun = { name = source.name, is_binary = false }, false, false
  for line in path.read(source):gmatch("[^\n]*") do
    local comment = line:match("^%s*%-%-+%s*(.*)")
    if not comment and (has_begun or line:find("^%s*[^%s#]")) then
      break
    end
    has_begun = comment ~= nil
    local tag, word, rest = (comment or ""):match("^@(%l+)%s+(%S+)%s*(.*)")
    local pattern = rest and rest:match("^/(.+)/%s*$")
    if tag == "detect" and GRADES[word] and pattern then
      table.insert(declared, { grade = word, pattern = pattern })
    elseif tag == "reads" and (word == "text" or word == "binary") then
      declared.is_binary = word == "binary"
    elseif tag == "detect" then
      error(source.file .. ": @detect takes magic, shape, marker or weak, and then /REGEX/", 0)
    elseif tag == "reads" then
      error(source.file .. ": @reads takes text or binary", 0)
    end
    is_tagged = is_tagged or tag == "detect" or tag == "reads"
  end
  return is_tagged and declared or nil
end

--- The readers that may be chosen for a file without being named, in the order of the path. Those
--- of a project that is not trusted are not even read.
---@return profsh.DeclaredReader[]
function reader_tags.detectable()
  local found = {}
  for _, source in ipairs(path.list_in_order("readers")) do
    local declared = not path.is_untrusted(source) and reader_tags.of(source)
    if declared then
      table.insert(found, declared)
    end
  end
  return found
end

return reader_tags
