local naive = require("naive")
local support = require("support")

local equal = support.equal

local function all(rows)
  return table.move(rows, 1, #rows, 1, {})
end

local function own(rows, facts)
  return profsh.table({ columns = { "name", { "cost", "ns" } }, rows = rows, facts = facts })
end

describe("a table", function()
  local rows = own({ { "b", 2 }, { name = "a", cost = 2 }, { "c" }, { "d", 5 } })

  it("has a length, rows and columns", function()
    equal({ #rows, rows[2], rows[5] == nil }, { 4, { name = "a", cost = 2 }, true })
    equal(rows.columns, { { name = "name", unit = "text" }, { name = "cost", unit = "ns" } })
  end)

  it("sorts stably with nil last, and leaves the original as it was", function()
    equal(all(rows:sort("-cost"):select("name")), all(own({ { "d" }, { "b" }, { "a" }, { "c" } })))
    equal(rows:sort("cost", "name")[1].name, "a")
    equal({ rows:sort("cost")[4].name, rows[1].name }, { "c", "b" })
  end)

  it("sorts cells in C as it sorts those in Lua", function()
    local trace = naive.build(naive.random_events(support.generator(1), 5000))
    local native = trace:rows("thread", "size", "time", { half = "size / 2", big = "size > 9" })
    local copied = profsh.table({ columns = native.columns, rows = native })
    for _, keys in ipairs({ { "-size" }, { "thread", "-half" }, { "-big", "-thread", "time" } }) do
      equal(all(native:sort(table.unpack(keys))), all(copied:sort(table.unpack(keys))), keys[1])
    end
  end)

  it("chains head, filter, add and select", function()
    local result = rows
      :sort("name")
      :head(2)
      :add("twice", function(row)
        return row.cost * 2
      end, "ns")
      :filter(function(row)
        return row.name ~= "a"
      end)
      :select({ who = "name" }, "twice")
    equal(all(result), { { who = "b", twice = 4 } })
    equal(#rows:head(99), 4)
  end)

  it("gives a column as a list, in the table's order and with holes", function()
    local holed = own({ { "a", 1 }, { "b" }, { "c", 3 } })
    equal(holed:values("cost"), { 1, nil, 3 })
    equal(holed:sort("-cost"):head(2):values("name"), { "c", "a" })
    local trace = naive.build(naive.random_events(support.generator(2), 300))
    local native = trace:rows("thread", "size", "time"):sort("-time"):head(200)
    for _, column in ipairs({ "thread", "size", "time" }) do
      local values = native:values(column)
      for index = 1, #native + 1 do
        equal(values[index], (native[index] or {})[column])
      end
    end
  end)

  it("joins outer, with 0 for a missing number", function()
    local joined = own({ { "a", 1 }, { "b", 2 } }):join(own({ { "c", 30 }, { "b", 20 } }), "name")
    equal(all(joined), {
      { name = "a", cost = 1, other_cost = 0 },
      { name = "b", cost = 2, other_cost = 20 },
      { name = "c", cost = 0, other_cost = 30 },
    })
  end)

  it("names the other's columns by its metric, and counts no row twice", function()
    local left = own({ { "a", 1 }, { "a", 2 } }, { metric = "cpu" })
    equal(all(left:join(own({ { "a", 10 } }, { metric = "wait" }))), {
      { name = "a", cost = 1, wait_cost = 10 },
      { name = "a", cost = 2, wait_cost = 0 },
    })
  end)

  it("refuses an unknown unit and a repeated column", function()
    support.raises(function()
      profsh.table({ columns = { { "a", "byte" } } })
    end, "did you mean 'bytes'")
    support.raises(function()
      rows:select("name", "name")
    end, "two columns")
  end)
end)

describe("group without aggregates", function()
  it("does not add up totals that overlap", function()
    local builder = profsh.builder({ metrics = { { "cpu", "ns" }, { "size", "bytes" } } })
    local outer, inner = { name = "outer", module = "app" }, { name = "inner", module = "app" }
    builder:add({ outer }, { cpu = 1, size = 10 }):add({ outer, inner }, { cpu = 2, size = 20 })
    local trace = builder:finish():metric("cpu", "size")
    support.equal(
      trace:functions():group("module")[1],
      { module = "app", self = 3, size_self = 30, rows = 2 }
    )
    support.equal(trace:stacks():group({ all = "1" })[1].total, 3)
  end)
end)
