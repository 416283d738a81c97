--- Implements profsh.function_key, which types/profsh.lua documents.
---@param name string
---@param signature? string
---@param module? string
---@return string
return function(name, signature, module)
  return name .. "\0" .. (signature or "") .. "\0" .. (module or "")
end
