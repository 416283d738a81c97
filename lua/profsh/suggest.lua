local core = require("profsh.core")

--- The candidate that a word is most likely a misspelling of, if any is near.
---@param word string
---@param candidates string[]
---@return string?
return function(word, candidates)
  return core.nearest(word, candidates)
end
