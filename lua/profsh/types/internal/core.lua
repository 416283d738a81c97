---@meta profsh.core

--- The C half of the library. src/bind describes each function where it defines it.
---@type table<string, any>
local core = {}

return core
