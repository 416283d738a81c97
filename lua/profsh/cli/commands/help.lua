-- profsh help [NAME]: explains a script, a saved view, an option or a part of the Lua API.
local api = require("profsh.cli.api_reference")
local escape = require("profsh.escape")
local files = require("profsh.files")
local help = require("profsh.cli.help")
local messages = require("profsh.messages")
local options = require("profsh.cli.options")
local path = require("profsh.script.search_path")
local script = require("profsh.cli.script")

local function indented(text)
  return text ~= "" and "\n  " .. text:gsub("\n", "\n  ") or ""
end

local function of_entry(entry)
  local lines = { api.signature(entry) .. indented(entry.text) }
  for _, param in ipairs(entry.params) do
    local term = ("  %s: %s"):format(param.name, (param.type:gsub("profsh%.(%u)", "%1")))
    table.insert(lines, help.entry(term, param.text, 30))
  end
  for _, result in ipairs(entry.returns) do
    if result.text ~= "" then
      table.insert(lines, help.entry("  returns", result.text, 30))
    end
  end
  return table.concat(lines, "\n")
end

local function overview(title, entries)
  local lines = { title }
  for _, entry in ipairs(entries) do
    local first_sentence = entry.text:gsub("\n", " "):gsub("(%.) %u.*", "%1")
    table.insert(lines, help.entry(entry.name .. (entry.parameters or ""), first_sentence, 34))
  end
  return table.concat(lines, "\n")
end

local function of_api()
  local classes = {}
  for index, class in ipairs(api.classes) do
    classes[index] = class.name:gsub("^profsh%.(%u)", "%1")
  end
  return overview("Globals", api.globals)
    .. "\n\nAsk for any of these by name:\n"
    .. help.entry(table.remove(classes, 1), table.concat(classes, " "), 8)
end

--- Explains the entries and the class of the API that have this name. Where a script has the name
--- too, as with `callers`, its manual is what was wanted: those with a longer name are only listed.
local function add_api(parts, name, is_script)
  local listed = {}
  for _, entry in ipairs(api.find(name)) do
    if is_script and entry.name ~= name then
      table.insert(listed, entry.name)
    else
      table.insert(parts, of_entry(entry))
    end
  end
  local class = api.find_class(name)
  if class and is_script and class.name ~= name then
    table.insert(listed, class.name)
  elseif class then
    local title = class.name .. (class.type and ": " .. class.type or "") .. indented(class.text)
    table.insert(parts, overview(title .. (class.members[1] and "\n" or ""), class.members))
  end
  if #listed > 0 then
    table.insert(
      parts,
      ("For the Lua API, ask for help on %s."):format(table.concat(listed, " or "))
    )
  end
end

--- Explains everything that has this name.
local function explain(name)
  local parts = {}
  local source = script.locate(name) or path.find(name, "views") or path.find(name, "readers")
  if source then
    local chosen = script.read(source)
    chosen.header.raw = chosen.header.raw or script.is_module(chosen)
    table.insert(parts, (help.of_script(chosen):gsub("\n$", "")))
  end
  add_api(parts, name, source ~= nil)
  local option = options.index()[name]
  if option then
    table.insert(parts, help.entry(help.spelling(option), option.help))
  end
  if name == "api" then
    table.insert(parts, of_api())
  end
  local command_help = help.of_command(name)
  if command_help then
    table.insert(parts, command_help)
  end
  if #parts == 0 then
    local hint = messages.hint(name, require("profsh.cli.candidates").topics())
    messages.usage("there is no script or API name %s%s", name, hint)
  end
  return escape.lines(table.concat(parts, "\n\n")) .. "\n"
end

---@param words string[]
---@param draft? profsh.Draft by default, standard output
return function(words, draft)
  local texts = { not words[1] and help.general() or nil }
  for index, name in ipairs(words) do
    texts[index] = explain(name == "--help" and "help" or name)
  end
  draft = draft or files.create("-", true)
  draft:write(table.concat(texts, "\n"))
end
