-- The library: `profsh` in a script, or require "profsh". types/ documents it.
local core = require("profsh.core")
local hooks = require("profsh.trace.hooks")
local tables = require("profsh.table")
local trace = require("profsh.trace")

local KINDS = { ["profsh.Trace"] = "trace", ["profsh.Node"] = "tree", ["profsh.Frame"] = "frame" }

function hooks.saved_view(name)
  return require("profsh.script.loader").view(name)
end

function hooks.lua_reader(name)
  return require("profsh.script.loader").reader(name)
end

function hooks.reader_tags(name)
  local source = require("profsh.script.loader").find_reader(name)
  return require("profsh.script.reader_tags").of(source)
end

function hooks.detectable_readers()
  return require("profsh.script.reader_tags").detectable()
end

function hooks.flame_svg(spec, title)
  return require("profsh.render.pictures").flame_svg(spec, title)
end

local profsh = {
  version = "0.2.0",
  json = core.json,
  open = function(paths, options)
    return trace.open(paths, options)
  end,
  list_traces = trace.list,
  merge = trace.merge,
  pair_functions = trace.pair_functions,
  table = tables.build,
  parse_amount = require("profsh.units").parse,
  usage = function(message)
    require("profsh.messages").fail(2, tostring(message))
  end,
  kind_of = function(value)
    return tables.is_table(value) and "table" or KINDS[core.type_name(value)]
  end,
}

-- Members that most runs do not need are loaded on first use. Each is a module or a function of
-- one.
local ON_DEMAND = {
  align = { "profsh.trace.align" },
  builder = { "profsh.trace.builder", "new" },
  doubts = { "profsh.trace.doubts", "of_runs" },
  error_kind = { "profsh.error_kinds", "of" },
  if_applicable = { "profsh.error_kinds", "if_applicable" },
  escape = { "profsh.escape" },
  format = { "profsh.format" },
  formats = { "profsh.script.formats" },
  function_key = { "profsh.trace.function_key" },
  html = { "profsh.script.markup", "html" },
  is_file = { "profsh.files", "is_file_for_script" },
  markdown = { "profsh.script.markup", "markdown" },
  note = { "profsh.messages", "note" },
  read_text = { "profsh.files", "read_text_for_script" },
  run = { "profsh.run" },
  write_file = { "profsh.files", "write_file" },
}

local function load_member(_, name)
  local place = ON_DEMAND[name]
  if not place then
    local members = {}
    for _, names in ipairs({ profsh, ON_DEMAND }) do
      for known in pairs(names) do
        members[known] = true
      end
    end
    require("profsh.missing_members").record("profsh has no member", name, members)
    return nil
  end
  local module = require(place[1])
  profsh[name] = place[2] and module[place[2]] or module
  return profsh[name]
end

return setmetatable(profsh, { __index = load_member }) --[[@as profsh]]
