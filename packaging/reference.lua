--- Prints docs/api.md, from the LuaCATS annotations that `profsh help` reads.
-- @traces 0
local api = require("profsh.cli.api_reference")

local function short(type_name)
  return (type_name:gsub("profsh%.(%u)", "%1"))
end

local function print_entry(entry)
  print(("### `%s`\n"):format(api.signature(entry)))
  if entry.text ~= "" then
    print(entry.text .. "\n")
  end
  local lines = {}
  for _, param in ipairs(entry.params) do
    local text = param.text ~= "" and ": " .. param.text or ""
    table.insert(lines, ("- `%s` (`%s`)%s"):format(param.name, short(param.type), text))
  end
  for _, result in ipairs(entry.returns) do
    if result.text ~= "" then
      table.insert(lines, ("- returns `%s`: %s"):format(short(result.type), result.text))
    end
  end
  if lines[1] then
    print(table.concat(lines, "\n") .. "\n")
  end
end

local function print_members(entries)
  local rows = {}
  for _, entry in ipairs(entries) do
    if not entry.parameters then
      local cells = { entry.member, short(entry.type), (entry.text:gsub("\n", " ")) }
      for index, cell in ipairs(cells) do
        cells[index] = cell:gsub("|", "\\|")
      end
      table.insert(rows, ("| `%s` | `%s` | %s |"):format(table.unpack(cells)))
    end
  end
  if rows[1] then
    print("| Name | Type | |\n|---|---|---|\n" .. table.concat(rows, "\n") .. "\n")
  end
  for _, entry in ipairs(entries) do
    if entry.parameters then
      print_entry(entry)
    end
  end
end

print("# The Lua API\n")
print("`profsh help NAME` shows the same for one name. `make docs` writes this page from the")
print("annotations in `lua/profsh/types`.\n\n## Globals\n")
print_members(api.globals)
for _, class in ipairs(api.classes) do
  print(("## %s\n"):format(short(class.name)))
  if class.type and class.type ~= "" then
    print(("`%s`\n"):format(short(class.type)))
  end
  if class.text ~= "" then
    print(class.text .. "\n")
  end
  print_members(class.members)
end
