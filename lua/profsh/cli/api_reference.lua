-- The API as its LuaCATS annotations describe it: the one source of `help`, of completion at the
-- prompt and of the reference page.
local files = require("profsh.files")

local api = {}

local ROOT = files.BUNDLED .. "/lua/profsh/"
--- Public modules that are written in Lua, and so carry their own annotations.
local ANNOTATED_MODULES = { "format.lua", "escape.lua" }

---@class profsh.ApiValue a parameter, a result or a field
---@field name string
---@field type string
---@field text string

---@class profsh.ApiEntry
---@field name string as it is written: trace:focus, profsh.open, show
---@field member string the last part of the name
---@field owner? profsh.ApiClass
---@field text string
---@field type? string of a field or a variable
---@field parameters? string of a function, as in its declaration
---@field params profsh.ApiValue[]
---@field returns profsh.ApiValue[]

---@class profsh.ApiClass
---@field name string
---@field receiver string what stands before its members' names
---@field text string
---@field type? string of an alias
---@field members profsh.ApiEntry[]

--- Splits an annotation after its type, which may hold spaces inside brackets, around | and :, and
--- between the results of a function.
local function split_type(text)
  local position = 1
  while position <= #text do
    local after = text:match("^%b()()", position)
      or text:match("^%b{}()", position)
      or text:match("^%b<>()", position)
      or text:match('^%b""()', position)
      or text:match("^%s*[|:]%s*()", position)
      or text:match("^,%s*()", position)
      or text:match("^%S()", position)
    if not after then
      break
    end
    position = after
  end
  return text:sub(1, position - 1), (text:sub(position):gsub("^[%s#]+", ""))
end

local function named_value(text)
  local name, rest = text:match("^(%S+)%s*(.*)$")
  local type_name, description = split_type(rest)
  return { name = name, type = type_name, text = description }
end

--- One run of --- lines.
local function read_block(lines)
  local block, prose = { params = {}, returns = {}, fields = {} }, {}
  for _, line in ipairs(lines) do
    local tag, rest = line:match("^@(%w+)%s*(.*)$")
    if tag == "param" or tag == "field" then
      table.insert(block[tag .. "s"], named_value((rest:gsub("^public ", ""))))
    elseif tag == "return" then
      local type_name, description = split_type(rest)
      table.insert(block.returns, { name = "", type = type_name, text = description })
    elseif block.alias and line:find("^|") then -- the alias goes on
      block.alias = block.alias .. line:gsub("^|%s*", "|")
    elseif tag then
      block[tag] = rest
    else
      table.insert(prose, (line:gsub("^ ", "")))
    end
  end
  block.text = table.concat(prose, "\n")
  return block
end

--- profsh.Trace is written `trace`, and profsh.OpenOptions `open_options`.
local function receiver_of(class_name)
  local short = class_name:match("^profsh%.(%u%w*)$")
  return short and short:gsub("(%l)(%u)", "%1_%2"):lower() or class_name
end

local function add_entry(model, owner, separator, member, entry)
  entry.member, entry.owner = member, owner
  entry.name = owner and owner.receiver .. separator .. member or member
  entry.params, entry.returns = entry.params or {}, entry.returns or {}
  table.insert(owner and owner.members or model.globals, entry)
  table.insert(model.entries, entry)
end

local function add_class(model, block)
  local name, rest = (block.class or block.alias):match("^([%w_.]+)%s*(.*)$")
  local class = model.classes[name]
  if not class then
    class = { name = name, receiver = receiver_of(name), text = "", members = {} }
    model.classes[name] = class
    table.insert(model.classes, class)
  end
  class.text = class.text ~= "" and class.text or block.text
  class.type = block.alias and split_type(rest)
  for _, field in ipairs(block.fields) do
    add_entry(model, class, field.name:find("^%[") and "" or ".", field.name:gsub("%?$", ""), field)
  end
  return class
end

local function add_declaration(model, variables, block, code)
  local holder, separator, member, parameters =
    code:match("^function ([%w_.]-)([.:]?)([%w_]+)(%b())")
  if block.class or block.alias then
    local global = code:match("^([%w_]+) =")
    local class = add_class(model, block)
    variables[global or code:match("^local ([%w_]+)") or ""] = class
    if global then
      add_entry(model, nil, "", global, { type = class.name, text = class.text })
    end
  elseif member and (holder == "" or variables[holder]) and not block.private then
    block.parameters = parameters
    add_entry(model, holder ~= "" and variables[holder] or nil, separator, member, block)
  elseif block.type and code:find("^[%w_.]+ =") then
    holder, member = code:match("^([%w_.]-)%.?([%w_]+) =")
    block.type = split_type(block.type)
    add_entry(model, holder ~= "" and variables[holder] or nil, ".", member, block)
  end
end

local function read_file(model, variables, file)
  local comment = {}
  for line in (files.read(file) .. "\n"):gmatch("([^\n]*)\n") do
    if line:find("^%-%-%-") then
      table.insert(comment, line:sub(4))
    else
      add_declaration(model, variables, read_block(comment), line)
      comment = {}
    end
  end
end

local model = { classes = {}, globals = {}, entries = {} }
local variables = {}
for _, name in ipairs(files.list(ROOT .. "types")) do
  read_file(model, variables, ROOT .. "types/" .. name)
end
for _, name in ipairs(ANNOTATED_MODULES) do
  read_file(model, {}, ROOT .. name)
end

--- The classes in order, and also by name.
---@type table<integer|string, profsh.ApiClass>
api.classes = model.classes
---@type profsh.ApiEntry[]
api.globals = model.globals
---@type profsh.ApiEntry[]
api.entries = model.entries

--- The entries that a name stands for: in full, as in trace:focus, or by its last part.
---@param name string
---@return profsh.ApiEntry[]
function api.find(name)
  local wanted, found = "." .. name:gsub("%(.*", ""):gsub(":", "."):lower(), {}
  for _, entry in ipairs(api.entries) do
    if ("." .. entry.name:gsub(":", ".")):sub(-#wanted) == wanted then
      table.insert(found, entry)
    end
  end
  return found
end

--- The class that a name such as `trace`, `Table` or `profsh.format` stands for.
---@param name string
---@return profsh.ApiClass?
function api.find_class(name)
  for _, class in ipairs(api.classes) do
    if name == class.name or name:lower() == class.receiver or "profsh." .. name == class.name then
      return class
    end
  end
end

--- How an entry is used, and what it returns: `trace:focus(...) -> Trace`.
---@param entry profsh.ApiEntry
---@return string
function api.signature(entry)
  local types = { entry.type }
  for index, result in ipairs(entry.returns) do
    types[index] = result.type
  end
  local results = table.concat(types, ", "):gsub("profsh%.(%u)", "%1")
  local joint = ""
  if results ~= "" then
    joint = entry.parameters and " -> " or ": "
  end
  return entry.name .. (entry.parameters or "") .. joint .. results
end

return api
