-- The annotations in lua/profsh/types are held against what is really there, and the manual's
-- examples are run.
local api = require("profsh.cli.api_reference")
local support = require("support")
local equal, contains = support.equal, support.contains

local example = support.root .. "/examples/sqlite.perf.txt.gz"

local function sorted(list)
  table.sort(list)
  return list
end

local function keys_of(map)
  local keys = {}
  for key in pairs(map) do
    table.insert(keys, key)
  end
  return sorted(keys)
end

local function documented(class_name, only_functions)
  local names = {}
  for _, entry in ipairs(api.classes[class_name].members) do
    names[#names + 1] = (entry.parameters or not only_functions) and entry.member or nil
  end
  return sorted(names)
end

--- A wrong name is explained with the list of right ones: at once for a field, and for a method
--- when it is called.
local function members_of(object)
  local function look_up()
    return object.zzzzzz
  end
  local _, problem = pcall(look_up)
  problem = problem or require("profsh.missing_members").explain(look_up)
  local names = {}
  for name in problem:match("here are: (.*)"):gmatch("[%w_]+") do
    table.insert(names, name)
  end
  return sorted(names)
end

describe("the annotations", function()
  local trace = profsh.open(example)

  it("have an entry for each bound name, and no other", function()
    equal(documented("profsh"), members_of(profsh))
    equal(documented("profsh.Trace"), members_of(trace))
    equal(documented("profsh.Table", true), members_of(trace:functions()))
    equal(documented("profsh.Builder"), members_of(profsh.builder()))
    equal(documented("profsh.Node"), members_of(trace:tree()))
    equal(documented("profsh.Frame"), members_of(trace:tree().children[1].frame))
    for _, name in ipairs({ "json", "format", "escape" }) do
      equal(documented("profsh." .. name), keys_of(profsh[name]))
    end
  end)

  it("keep a type whole that has several results or lines", function()
    equal(api.signature(api.find("node:walk")[1]), "node:walk() -> fun(): Node?, integer")
    contains(api.classes["profsh.Unit"].type, '"boolean"|"stack"')
  end)

  it("have each global that profsh adds to Lua's", function()
    support.need("lua5.4")
    local list = "for name in pairs(_G) do io.write(name, ' ') end"
    local stock = " " .. support.run({ "lua5.4", "-e", list }).stdout
    for name in support.output({ "-e", list }):gmatch("%S+") do
      assert(stock:find(" " .. name .. " ", 1, true) or api.find(name)[1], name)
    end
    for _, entry in ipairs(api.globals) do
      equal(support.output({ "-e", entry.name .. " ~= nil", example }), "true\n", entry.name)
    end
  end)

  it("serve help", function()
    contains(support.output({ "help", "focus" }), "trace:focus(...) -> Trace\n  Starts each stack")
    contains(support.output({ "help", "trace" }), "trace:callers(")
    contains(support.output({ "help", "api" }), "show(value, title, options)")
    contains(support.output({ "help", "format.bytes" }), "MiB")
    contains(support.output({ "help", "--thread" }), "by id or name")
    contains(support.profsh({ "help", "focsu" }).stderr, "did you mean focus")
  end)

  it("only name what shares its name with a script, and explain it under that name", function()
    local manual = support.output({ "help", "heap" })
    contains(manual, "ask for help on trace:heap or profsh.Heap.")
    support.lacks(manual, "heap:objects")
    contains(support.output({ "help", "trace:heap" }), "trace:heap() -> Heap")
    contains(support.output({ "help", "profsh.Heap" }), "heap:objects(")
    contains(support.output({ "help", "check" }), "check(ok, message)")
  end)

  it("are what docs/api.md says; if not, run `make docs`", function()
    assert(support.output({ "packaging/reference.lua" }) == support.read("docs/api.md"))
  end)
end)

describe("every released name", function()
  it("is still there", function()
    local present = require("profsh.cli.options").index()
    for _, entry in ipairs(api.entries) do
      present[entry.name] = true
    end
    for _, folder in ipairs({ "", "views/", "readers/" }) do
      for _, name in ipairs(require("profsh.embedded").list(("scripts/" .. folder):sub(1, -2))) do
        present[folder .. name] = true
      end
    end
    for _, format in ipairs(require("profsh").formats) do
      present[("readers/%s.lua"):format(format)] = true -- --input-format takes the same name
    end
    for name in io.lines(support.data("released-names.txt")) do
      assert(present[name], name .. " has gone")
    end
  end)
end)

describe("the manual", function()
  local function blocks(page, language)
    local found = {}
    for tag, text in support.read(page):gmatch("```(%w*)\n(.-)```") do
      if tag == language then
        table.insert(found, text)
      end
    end
    return found
  end

  it("shows what the README's script prints", function()
    local script = support.temp_file("modules.lua", blocks("README.md", "lua")[1])
    equal(support.output({ script, example }), blocks("README.md", "")[2])
  end)

  it("shows a part of what the README's first command prints", function()
    support.contains(support.output({ "report", example }), blocks("README.md", "")[1])
  end)

  it("has a script, a view and a reader that work", function()
    local sharing = blocks("docs/sharing.md", "lua")
    local folder = support.temp_folder({
      ["heavy.lua"] = blocks("docs/scripts.md", "lua")[1],
      ["views/ours.lua"] = sharing[2],
      ["readers/pairs.lua"] = blocks("docs/readers.md", "lua")[1],
      data = "95 main hot\n5 main cold\n",
    })
    local words = { "heavy", "--input-format", "pairs", "--apply", "ours", folder .. "/data" }
    local report = support.output(words, { env = { PROFSH_PATH = folder } })
    support.matches(report, "95.0 µs +95.0%%[^\n]*hot\n$")
  end)

  it("names every common option", function()
    local pages = support.read("docs/command-line.md")
      .. support.read("docs/sharing.md")
      .. support.read("docs/sandbox.md")
    for _, option in ipairs(require("profsh.cli.options").common) do
      assert(pages:find(option.name, 1, true), option.name)
    end
  end)
end)
