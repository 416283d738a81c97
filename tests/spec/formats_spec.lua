-- Every input format and every export has its sample, its page and its fuzz target.
local costs = require("costs")
local pictured = require("pictured")
local support = require("support")

local equal, contains = support.equal, support.contains
local formats = dofile("tests/formats.lua")
local exports = require("profsh.core").exports

local function unpacked(path)
  return support.run({ "gzip", "-dcf", path }).stdout
end

--- A sample as the fuzz targets take it: the trace's file, then the other files of its folder.
local function fuzz_input(format, path)
  if not format.is_folder then
    return unpacked(path)
  end
  local parts = { support.read(path .. "/" .. format.file) }
  for _, name in ipairs(require("profsh.system").list_folder(path)) do
    if name ~= format.file and profsh.is_file(path .. "/" .. name) then
      table.insert(parts, ("\n--8<-- %s\n%s"):format(name, support.read(path .. "/" .. name)))
    end
  end
  return table.concat(parts)
end

for _, format in ipairs(formats) do
  describe("the input format " .. format.name, function()
    local first = format.samples[1][1] or format.samples[1]

    it("has samples that are detected as it", function()
      for _, sample in ipairs(format.samples) do
        equal(costs.open(sample):info().format, format.name)
      end
    end)

    it("has a spec of its name, which also provides fuzz seeds", function()
      assert(profsh.is_file(("tests/spec/%s_spec.lua"):format((format.name:gsub("-", "_")))))
    end)

    it("has a page that the list of formats links to", function()
      contains(support.read("docs/formats/" .. format.page):lower(), format.name:match("%w+"))
      contains(support.read("docs/formats/README.md"), ("(%s)"):format(format.page))
    end)

    it("has a fuzz target that gets past the reader", function()
      local opened
      local targets = assert(loadfile("tests/fuzz/targets.lua"))(
        support.temp_folder(),
        function(trace)
          opened = trace:info().format
        end
      )
      targets[format.name](fuzz_input(format, first))
      equal(opened, format.name)
    end)
  end)
end

describe("the export formats", function()
  local names = {}
  for index, export in ipairs(exports) do
    names[index] = export.name
  end

  it("are the choices of export --as and of trace:save", function()
    contains(support.read("scripts/export.lua"), ("--as %s "):format(table.concat(names, "|")))
    contains(
      support.read("lua/profsh/types/trace.lua"),
      (' "%s" '):format(table.concat(names, '"|"'))
    )
  end)

  for _, export in ipairs(exports) do
    it(("reopen from %s, with the same cost in each function"):format(export.name), function()
      local path = support.temp_folder() .. "/copy"
      pictured.calls():save(path, export.name)
      local copy = costs.open(path, { strict = true })
      equal(copy:info().format, export.name)
      equal(costs.by_name(copy), { main = { 6500, 10000 }, step = { 3500, 3500 } })
    end)

    it(("describe %s in the help and the manual"):format(export.name), function()
      local help = support.matches(
        support.read("scripts/export.lua"),
        "\n%-%- +" .. export.name .. " ([^\n]*)"
      )
      contains(help, export.file_names[1]:sub(2))
      local row =
        support.matches(support.read("docs/exports.md"), "\n| `" .. export.name .. "` |([^|]*)")
      for _, file_name in ipairs(export.file_names) do
        contains(row, ("`%s`"):format((file_name:gsub("^%*", ""))))
      end
    end)
  end
end)
