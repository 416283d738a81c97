-- Finds the field that keeps each of many class loaders alive. Their paths from the roots are
-- walked as one tree, since loaders in a linked list share most of a very long path.
local paths = require("profsh.scripts.suspects.paths")

--- Returns the tree's root. A step has its `object`, the `reference` to it, and a list of the next
--- steps.
local function merged_paths(loaders)
  local root, steps = {}, {}
  for _, loader in ipairs(loaders) do
    local object, below = loader.reachable and loader or nil, nil
    while object and not steps[object] do
      local reference, holder = object:held_by()
      steps[object] = { below, object = object, reference = reference }
      object, below = holder, steps[object]
    end
    if below then
      table.insert(steps[object] or root, below)
    end
  end
  return root
end

--- For each loader that a strong path reaches, the field that leads into the loader's own objects.
---@param loaders profsh.Object[]
---@return table<profsh.Object, string>
return function(loaders)
  local fields, open = {}, { merged_paths(loaders) }
  local entries = {} -- by loader: the first step of the open path that is at one of its objects
  while #open > 0 do
    local holder = open[#open]
    local step = table.remove(holder)
    if not step then
      table.remove(open)
      if holder.entered then
        entries[holder.entered] = nil
      end
    elseif not step.reference:find("%.referent$") then
      local object, loader = step.object, step.object.loader
      local is_inner = holder.object and paths.is_inner_link(holder.object, object)
      step.owner = is_inner and holder.owner or step.reference
      fields[object] = (entries[object] or step).owner
      if loader and not entries[loader] then
        entries[loader], step.entered = step, loader
      end
      table.insert(open, step)
    end
  end
  return fields
end
