-- profsh new NAME [--from SCRIPT]: starts a script where profsh will find it by that name.
local commands = require("profsh.cli.commands")
local escape = require("profsh.escape")
local files = require("profsh.files")
local messages = require("profsh.messages")
local new_script = require("profsh.cli.new_script")
local path = require("profsh.script.search_path")

local TEMPLATE = [[
--- One line that says what this report shows; `profsh list` prints it.
-- `profsh help trace` lists what a trace can do.
-- @option --top N = 10   Rows to show
-- @profsh %s
local view = trace:apply("no-idle")
show(view:functions():head(opts.top), "Hottest functions")
]]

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
  local file, run_as = new_script.create(line.words[1], first_text(line.own.from))
  local advice = ("Created %s\nRun it with: profsh %s TRACE\n"):format(file, escape.shell(run_as))
  files.write("-", escape.lines(advice))
end
