-- Imports point down the layout in docs/architecture.md. In each list of layers below, a folder may
-- import from its own layer and from those after it.
local support = require("support")

local function ranks_of(layers)
  local ranks = {}
  for rank, layer in ipairs(layers) do
    for folder in layer:gmatch("%S+") do
      ranks[folder] = rank
    end
  end
  return ranks
end

local function files_in(folder, name)
  return support.run({ "find", folder, "-name", name }).stdout:gmatch("[^\n]+")
end

--- Fails unless `folder`, which holds `file`, may import `target` from `target_folder`.
local function check_import(ranks, file, folder, target, target_folder)
  local from = assert(ranks[folder], file .. " is in no layer")
  local to = assert(ranks[target_folder], target .. " is in no layer")
  assert(to >= from, ("%s imports %s, which is in a higher layer"):format(file, target))
end

describe("the Lua modules", function()
  -- "." is the modules at the top of lua/profsh, and those that C provides.
  local ranks =
    ranks_of({ "cli prompt browse", "render", "present", "script", "trace table heap", "." })

  local function folder_of(module)
    local first = module:match("^[%w_]+")
    return require("profsh.system").stat("lua/profsh/" .. first) == "folder" and first or "."
  end

  it("import downwards", function()
    local count = 0
    for file in files_in("lua/profsh", "*.lua") do
      local folder = folder_of(file:match("^lua/profsh/(.*)"))
      -- init.lua joins the layers into the public library, and types/ only describes it.
      if file ~= "lua/profsh/init.lua" and folder ~= "types" then
        for module in support.read(file):gmatch('require%("profsh%.([%w_.]+)"') do
          check_import(ranks, file, folder, module, folder_of(module))
          count = count + 1
        end
      end
    end
    assert(count > 100, "the imports were not found")
  end)
end)

describe("the C files", function()
  local ranks = ranks_of({
    "shell",
    "bind",
    "writers",
    "query",
    "load",
    "readers",
    "heap",
    "hprof",
    "symbols",
    "model",
    "base",
  })

  --- A header belongs to the folder of its name, or else to the lowest one with a C file of its
  --- name. The headers that have neither are listed.
  local owners = {
    bytes = "base",
    macros = "base",
    vector = "base",
    frames = "model",
    ids = "model",
    merge = "model",
    pprof_format = "model",
    protobuf = "base",
    stack_repeats = "model",
  }
  for file in files_in("src", "*.c") do
    local folder, stem = file:match("^src/([^/]+)/.-([^/]+)%.c$")
    if not owners[stem] or (ranks[folder] or 0) > ranks[owners[stem]] then
      owners[stem] = ranks[folder] and folder
    end
  end
  for folder in pairs(ranks) do
    owners[folder] = folder
  end

  local function check_file(file, folder)
    local text = support.read(file)
    for stem in text:gmatch('#include "profsh/([%w_]+)%.h"') do
      check_import(ranks, file, folder, stem .. ".h", owners[stem])
    end
    for other in text:gmatch('#include "[./]*%.%./([%w_]+)/') do
      check_import(ranks, file, folder, other, ranks[other] and other or folder)
    end
    if text:find("#include <lua%.h>") or text:find("#include <lauxlib%.h>") then
      assert(folder == "shell" or folder == "bind", file .. " includes Lua")
    end
  end

  it("include downwards, and only the bindings and the shell include Lua", function()
    for file in files_in("src", "*.[ch]") do
      check_file(file, file:match("^src/([^/]+)"))
    end
    for file in files_in("include", "*.h") do
      check_file(file, owners[file:match("([^/]+)%.h$")])
    end
  end)
end)
