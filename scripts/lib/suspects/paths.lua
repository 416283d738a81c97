-- What a path from a root says about who is responsible for an object.
local paths = {}

--- The static field or the root that a developer would look at first.
---@param path profsh.Table
---@return string
function paths.anchor(path)
  for index = #path, 1, -1 do
    if path[index].reference:find("^static ") then
      return path[index].reference
    end
  end
  return path[1].reference
end

--- Whether the reference is inside a collection, or links two objects of one class.
---@param holder profsh.Object
---@param held profsh.Object
---@return boolean
function paths.is_inner_link(holder, held)
  return holder.is_container or holder.class == held.class and not holder.describes
end

--- The owner of the object in row `last`, as `heap:owners` names it.
---@param path profsh.Table
---@param last integer
---@return string
function paths.owner(path, last)
  while last > 1 and paths.is_inner_link(path[last - 1].object, path[last].object) do
    last = last - 1
  end
  return path[last].reference
end

return paths
