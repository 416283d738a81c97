-- The picture "functions": their table, in which assets/functions.js shows a row's callers and
-- callees.
local format = require("profsh.format")
local page = require("profsh.render.page")
local ranking = require("profsh.present.ranking")

local ROWS_BY_EACH_COST, ROWS_SHOWN, MOST_EDGES = 1000, 18, 20000

local function edges_of(trace, list)
  local edges, left_out = ranking.largest(trace:edges(), "total", MOST_EDGES)
  local cells = {}
  for index, edge in ipairs(edges) do
    local caller = list:number(edge.caller, edge.caller_signature, edge.caller_module)
    local callee = list:number(edge.callee, edge.callee_signature, edge.callee_module)
    table.move({ caller, callee, edge.total }, 1, 3, 3 * index - 2, cells)
  end
  return cells, left_out
end

---@param trace profsh.Trace
---@return string
return function(trace)
  local all, list, costs = trace:functions(), page.function_list(), {}
  local rows, rows_left_out = ranking.costliest_functions(all, ROWS_BY_EACH_COST)
  for index, row in ipairs(rows) do
    list:number(row.name, row.signature, row.module)
    costs[index] = { row.self, row.total }
  end
  local edges, edges_left_out = edges_of(trace, list)
  local shown = require("profsh").table({ columns = all.columns, rows = rows, facts = all.facts })
  local footer = rows_left_out
    and #rows < #all
    and ("%s more functions, with a total of up to %s each, are left out."):format(
      format.count(#all - #rows),
      format.amount(rows_left_out, all.facts)
    )
  local block = { rows = shown, count = #rows, shown = ROWS_SHOWN, footer = footer or nil }
  return page.widget("functions", {
    functions = list:data(),
    costs = costs,
    edges = edges,
    edgesLeftOut = edges_left_out,
    unit = all.facts.unit,
    whole = not trace:info().difference and all.facts.total or 0,
  }, require("profsh.render.html_table")(block))
end
