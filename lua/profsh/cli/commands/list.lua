-- profsh list [TRACE]: the scripts on the path. Only their headers are read.
local commands = require("profsh.cli.commands")
local inputs = require("profsh.cli.inputs")
local path = require("profsh.script.search_path")
local profsh = require("profsh")
local script = require("profsh.cli.script")
local session = require("profsh.cli.session")

local COLUMNS =
  { { "name", "text" }, { "origin", "text" }, { "summary", "text" }, { "hides", "text" } }

local function suits(chosen, trace)
  local says_nothing = chosen.header.raw and not chosen.header.needs[1]
  return not chosen.problem and not says_nothing and not script.unmet_need(chosen.header, trace)
end

local function hidden_by(source, subfolder)
  if source.hides then
    return path.full_name(source.hides)
  end
  return not subfolder and commands.BY_NAME[source.name] and "bundled/" .. source.name or nil
end

--- A rock may be any library, so only its files with the tag @profsh are listed.
local function is_listed(source, chosen, subfolder)
  if source.origin == "rock" then
    return subfolder or chosen.header.version
  end
  return subfolder or source.name ~= "config"
end

local function table_of(subfolder, is_wanted)
  local rows, columns = {}, { table.unpack(COLUMNS, 1, 3) }
  for _, source in ipairs(path.list(subfolder, true)) do
    local is_readable, chosen = pcall(script.read, source)
    if not is_readable or is_listed(source, chosen, subfolder) and is_wanted(chosen) then
      local summary = not is_readable and tostring(chosen)
        or chosen.problem
        or chosen.header.summary
      local hides = hidden_by(source, subfolder)
      table.insert(
        rows,
        { name = source.name, origin = source.origin, summary = summary, hides = hides }
      )
      columns = hides and COLUMNS or columns
    end
  end
  return profsh.table({ columns = columns, rows = rows })
end

local function anything()
  return true
end

---@param words string[]
---@param host? profsh.Host
---@return integer
return function(words, host)
  local line = commands.parse("list", words)
  local given = inputs.new(line.words, line, host and host.inputs)
  local run = session.begin(given, host and host.open_output(line.settings))
  local trace = given.paths[1] and given:trace()
  local has_all = not trace and run.output.format == "text"
  local scripts = table_of(nil, function(chosen)
    return not script.is_module(chosen) and (not trace or suits(chosen, trace))
  end)
  run.output:show(scripts, has_all and "Scripts" or nil)
  if has_all then
    run.output:show(table_of("views", anything), "Saved views, for --apply")
    run.output:show(table_of("readers", anything), "Readers in Lua")
  end
  return run:finish()
end
