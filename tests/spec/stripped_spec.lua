-- Programs without a symbol table. The expected addresses are those of nm, before stripping.
local costs = require("costs")
local perf = require("perf_writer")
local profsh = require("profsh")
local support = require("support")

local equal = support.equal

describe("a stripped program", function()
  support.need("objcopy")
  local folder = support.temp_folder()
  local function shell(command)
    local result = support.run({ "sh", "-ec", command }, { cwd = folder })
    equal(result.status, 0, result.stderr)
    return result.stdout
  end
  shell("cp " .. support.quote(support.data("perf/bin/mill")) .. " whole; strip -o bare whole")
  local addresses = {}
  for address, name in shell("nm whole"):gmatch("(%x+) [tT] (%S+)") do
    addresses[name] = tonumber(address, 16)
  end

  --- A recording with one sample in `main`, and two in `blend`, which it called.
  local function record(program)
    local base, path = 0x10000000, folder .. "/" .. program
    local size =
      tonumber(shell("readelf -lW whole"):match("LOAD +0x%x+ +0x%x+ +0x%x+ +(0x%x+) +0x%x+ R E"))
    local writer = perf.writer():event()
    writer:map({
      start = base + 0x1000,
      offset = 0x1000,
      size = (size + 0xfff) & ~0xfff,
      path = path,
    })
    writer:sample({ base + addresses.main })
    writer:sample({ base + addresses.blend, base + addresses.main + 5 })
    writer:sample({ base + addresses.blend + 3, base + addresses.main + 9 })
    return writer:save()
  end

  local function functions(trace)
    local found = {}
    for _, row in ipairs(trace:functions()) do
      table.insert(found, { row.name, row.signature or "", row.self, row.total })
    end
    return found
  end

  it("has a function for each entry of its unwind tables", function()
    equal(functions(costs.open(record("bare"))), {
      { "[bare]", ("0x%x"):format(addresses.blend), 2, 2 },
      { "[bare]", ("0x%x"):format(addresses.main), 1, 3 },
    })
  end)

  it("is compared as one function, since addresses differ between builds", function()
    local trace = costs.open(record("bare"))
    equal(functions(profsh.pair_functions({ trace, trace })[1]), { { "[bare]", "", 3, 3 } })
  end)

  it("keeps its functions in a snapshot", function()
    local trace = costs.open(record("bare"))
    trace:save(folder .. "/saved.pb.gz")
    local saved = costs.open(folder .. "/saved.pb.gz")
    equal(functions(saved), functions(trace))
    equal(functions(profsh.pair_functions({ saved, trace })[1]), { { "[bare]", "", 3, 3 } })
  end)

  it("is named from .gnu_debugdata, unless that is damaged", function()
    support.need("xz")
    shell([[objcopy --only-keep-debug whole names; objcopy -S -K blend names; xz names
      objcopy --add-section .gnu_debugdata=names.xz bare mini
      head -c 99 names.xz >cut; objcopy --add-section .gnu_debugdata=cut bare broken]])
    equal(costs.self_by_name((costs.open(record("mini")))), { blend = 2, ["[mini]"] = 1 })
    equal(costs.self_by_name((costs.open(record("broken")))), { ["[broken]"] = 3 })
  end)

  it("gets a command to paste from `symbols`", function()
    local path = record("bare")
    support.contains(
      support.output({ "symbols", path }),
      "profsh symbols --debuginfod " .. profsh.escape.shell(path)
    )
  end)
end)
