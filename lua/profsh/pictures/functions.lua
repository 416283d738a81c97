-- The picture "functions": their table, in which assets/functions.js shows a row's callers and
-- callees.
local format = require("profsh.format")
local page = require("profsh.pictures.page")
local views = require("profsh.pictures.views")

local functions = {}

local ROWS_BY_EACH_COST, ROWS_SHOWN, MOST_EDGES = 1000, 18, 20000

--- The rows with the largest values of a column, whatever their sign, and the largest one left out.
local function largest(rows, column, count)
  local sorted, kept = rows:sort("-" .. column), {}
  local first, last = 1, #sorted
  while first <= last do
    local high, low = sorted[first], sorted[last]
    local row = math.abs(low[column] or 0) > math.abs(high[column] or 0) and low or high
    if #kept == count then
      return kept, math.abs(row[column] or 0)
    end
    kept[#kept + 1] = row
    first, last = row == high and first + 1 or first, row == high and last or last - 1
  end
  return kept
end

--- Those that cost most themselves, then those that cost most in all.
local function chosen_rows(all)
  local chosen, is_chosen, left_out = {}, {}, nil
  for _, column in ipairs({ "self", "total" }) do
    local rows, rest = largest(all, column, ROWS_BY_EACH_COST)
    for _, row in ipairs(rows) do
      local key = views.function_key(row.name, row.signature, row.module)
      chosen[#chosen + 1], is_chosen[key] = not is_chosen[key] and row or nil, true
    end
    left_out = rest and math.max(rest, left_out or 0)
  end
  return chosen, left_out
end

local function edges_of(trace, list)
  local edges, left_out = largest(trace:edges(), "total", MOST_EDGES)
  local cells = {}
  for index, edge in ipairs(edges) do
    local caller = list:number(edge.caller, edge.caller_signature, edge.caller_module)
    local callee = list:number(edge.callee, edge.callee_signature, edge.callee_module)
    table.move({ caller, callee, edge.total }, 1, 3, 3 * index - 2, cells)
  end
  return cells, left_out
end

function functions.plain(spec)
  return spec.trace:functions()
end

function functions.html(spec)
  local all, list, costs = spec.trace:functions(), page.function_list(), {}
  local rows, rows_left_out = chosen_rows(all)
  for index, row in ipairs(rows) do
    list:number(row.name, row.signature, row.module)
    costs[index] = { row.self, row.total }
  end
  local edges, edges_left_out = edges_of(spec.trace, list)
  local shown = require("profsh").table({ columns = all.columns, rows = rows, facts = all.facts })
  local footer = #rows < #all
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
    whole = not spec.trace:info().difference and all.facts.total or 0,
  }, require("profsh.render.html_table")(block))
end

return functions
