-- The kinds of errors, and names that do not exist.
local support = require("support")

local equal = support.equal

local trace = profsh.builder():add({ "main", "work" }, 3):finish()

local function kind_of(work, ...)
  local ok, problem = pcall(work, ...)
  equal({ ok, type(problem) }, { false, "string" })
  return profsh.error_kind(problem) or "none"
end

describe("an error", function()
  it("has a kind", function()
    local cpu = profsh.builder({ metrics = { cpu = "ns" } }):add({ "main" }, 1):finish()
    local both = profsh.merge({ trace, cpu })
    equal(kind_of(trace.metric, trace, "cpu"), "not_applicable")
    equal(kind_of(trace.group, trace, "tid"), "not_applicable")
    equal(kind_of(trace.heap, trace), "not_applicable")
    equal(kind_of(trace.where, trace, "1 +"), "syntax")
    equal(kind_of(trace.hide, trace, "/(/"), "syntax")
    equal(kind_of(both.total, both), "unlike_inputs")
    equal(kind_of(profsh.open, support.temp_file("notes", "Dear all,\n")), "not_a_trace")
    equal(kind_of(profsh.open, "/no/such/file"), "failed")
    equal(kind_of(error, "the script's own"), "none")
  end)

  it("is passed over by if_applicable only if the trace lacks something", function()
    equal({ profsh.if_applicable(trace.total, trace) }, { 3 })
    local result, reason = profsh.if_applicable(trace.metric, trace, "cpu")
    equal(result, nil)
    support.contains(reason, "no metric 'cpu'")
    equal(kind_of(profsh.if_applicable, trace.where, trace, "1 +"), "syntax")
    equal(kind_of(profsh.if_applicable, error, "a fault"), "none")
  end)

  it("is bad usage only if the malformed text was typed", function()
    local file = support.temp_file("x.folded", "main;work 1\n")
    local script = support.temp_file("s.lua", "trace:where('1 +')")
    equal(support.profsh({ "group", "--key", "1 +", file }).status, 2)
    equal(support.profsh({ script, file }).status, 1)
  end)
end)

describe("a name that does not exist", function()
  it("is nil, so that a script can test for a feature", function()
    for _, value in ipairs({ trace, trace:functions(), profsh.builder(), profsh }) do
      equal(value.newer_method, nil)
    end
  end)

  it("gets a suggestion when it is called", function()
    local file = support.temp_file("x.folded", "main;work 1\n")
    for code, hint in pairs({
      ["trace:functoins()"] = "a trace has no method 'functoins'; did you mean 'functions'?",
      ["trace:functions():haed(1)"] = "did you mean 'head'?",
      ["profsh.opne('x')"] = "did you mean 'open'?",
    }) do
      support.contains(support.profsh({ "-e", code, file }).stderr, hint)
    end
  end)
end)

describe("a table that is made from another", function()
  it("has its own columns and facts", function()
    local rows = trace:functions()
    local head = rows:head(1)
    head.columns[1].unit, head.facts.total = "bytes", 0
    table.remove(head.columns)
    equal({ rows.columns[1].unit, rows.facts.total }, { "text", 3 })
    equal(#rows.columns, #head.columns + 1)
  end)
end)
