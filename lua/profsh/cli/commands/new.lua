-- profsh new NAME [--from SCRIPT]: starts a script where profsh will find it by that name.
local commands = require("profsh.cli.commands")
local escape = require("profsh.escape")
local files = require("profsh.files")
local messages = require("profsh.messages")
local path = require("profsh.script.search_path")
local system = require("profsh.system")

local TEMPLATE = [[
--- One line that says what this report shows; `profsh list` prints it.
-- `profsh help trace` lists what a trace can do.
-- @option --top N = 10   Rows to show
-- @profsh %s
local view = trace:apply("no-idle")
show(view:functions():head(opts.top), "Hottest functions")
]]

local function place_for(name)
  if name:find("%.lua$") or name:find("/") then
    local file = name:gsub("%.lua$", "") .. ".lua"
    return file, file
  elseif not name:find("^%w[%w_-]*$") or commands.BY_NAME[name] then
    messages.usage("%s cannot be a script's name; use letters, digits, - and _", name)
  end
  local existing = path.find(name)
  if existing then
    messages.usage("there is already a script named %s (%s)", name, existing.file)
  end
  local folder = path.project_folder() or path.user_folder("config")
  local file = (folder or ".") .. "/" .. name .. ".lua"
  return file, folder and name or file
end

local function first_text(from)
  if not from then
    return TEMPLATE:format(require("profsh").version:match("^%d+%.%d+"))
  end
  local source = path.find(from)
    or messages.usage(
      "--from: there is no script named %s%s",
      from,
      messages.hint(from, path.names())
    )
  return path.read(source)
end

---@param words string[]
return function(words)
  local line = commands.parse("new", words)
  if #line.words ~= 1 then
    messages.usage("new takes one name: profsh new NAME [--from SCRIPT]")
  end
  local file, run_as = place_for(line.words[1])
  if system.stat(file) then
    messages.fail(1, file .. " exists already")
  end
  local text = first_text(line.own.from)
  system.make_folders(files.folder_of(file))
  files.write(file, text)
  local advice = ("Created %s\nRun it with: profsh %s TRACE\n"):format(file, escape.shell(run_as))
  files.write("-", escape.lines(advice))
end
