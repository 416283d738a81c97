--- Which team owns which code.
local ownership = {}

--- A table of each team's cost, largest first.
---@param view profsh.Trace
---@param owners_file string lines of the form "PREFIX TEAM"
---@return profsh.Table
function ownership.costs(view, owners_file)
  local owners = profsh.read_text(owners_file)
  local labelled = view:label("team", function(frame)
    for prefix, team in owners:gmatch("(%S+) +(%S+)") do
      if frame.name:sub(1, #prefix) == prefix then
        return team
      end
    end
  end)
  return labelled:group("team")
end

return ownership
