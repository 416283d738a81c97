-- profsh new NAME [--from SCRIPT]: starts a script, a saved view or a reader where profsh will find
-- it by that name.
local commands = require("profsh.cli.commands")
local escape = require("profsh.escape")
local files = require("profsh.files")
local loader = require("profsh.script.loader")
local messages = require("profsh.messages")
local new_script = require("profsh.cli.new_script")
local path = require("profsh.script.search_path")

local SCRIPT = {
  use = "Run it with: profsh %s TRACE",
  template = [[
--- One line that says what this report shows; `profsh list` prints it.
-- `profsh help trace` lists what a trace can do.
-- @option --top N = 10   Rows to show
-- @profsh VERSION
show(trace:functions():head(opts.top), "Hottest functions")
]],
}

local BY_SUBFOLDER = {
  views = {
    use = "Use it with: profsh top --apply %s TRACE",
    template = [[
--- One line that says what this view keeps; `profsh list` prints it.
return function(view)
  -- For example: return view:apply("bundled/no-idle"):fold_recursion()
  return view
end
]],
  },
  readers = {
    use = "Use it with: profsh top --input-format %s FILE",
    template = [[
--- Lines of the form "MICROSECONDS OUTER INNER...".
-- @reads text
return function(_, input)
  local builder = profsh.builder({ metrics = { cpu = "ns" } })
  for line, number in input:lines() do
    local cost, names = line:match("^(%d+)%s+(%S.*)")
    if cost then
      local stack = {}
      for name in names:gmatch("%S+") do
        table.insert(stack, name)
      end
      builder:add(stack, { cpu = tonumber(cost) * 1000 })
    elseif line:find("%S") then
      error(("line %d: expected a cost and then names"):format(number), 0)
    end
  end
  return builder:finish()
end
]],
  },
}

local function first_text(from, subfolder, noun)
  local sort = BY_SUBFOLDER[subfolder] or SCRIPT
  if not from then
    return (sort.template:gsub("VERSION", require("profsh").version:match("^%d+%.%d+")))
  end
  local source = path.find(from, subfolder)
  if not source then
    local hint = messages.hint(from, path.names(subfolder))
    messages.usage("--from: there is no %s named %s%s", noun, from, hint)
  end
  return loader.read(source --[[@as profsh.Source]])
end

---@param words string[]
return function(words)
  local line = commands.parse("new", words)
  if #line.words ~= 1 then
    messages.usage("new takes one name: profsh new NAME [--from SCRIPT]")
  end
  local subfolder, _, noun = new_script.split(line.words[1])
  local text = first_text(line.own.from, subfolder, noun)
  local file, run_as = new_script.create(line.words[1], text)
  local use = (BY_SUBFOLDER[subfolder] or SCRIPT).use:format(escape.shell(run_as))
  files.write("-", escape.lines(("Created %s\n%s\n"):format(file, use)))
end
