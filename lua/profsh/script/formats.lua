-- profsh.formats: the readers in C, and then the bundled ones in Lua.
local files = require("profsh.files")

local formats = { table.unpack(require("profsh.core").formats) }
for _, file in ipairs(files.list(files.BUNDLED .. "/scripts/readers")) do
  table.insert(formats, (file:gsub("%.lua$", "")))
end
return formats
