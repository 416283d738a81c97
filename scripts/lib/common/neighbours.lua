-- The tables of `trace:callers` and `trace:callees` for many functions. Each of those reads every
-- stack, while this reads them once.

local FUNCTION_COLUMNS = { "name", "signature", "module", "class", "file", "unknown" }

local function key_of(row)
  return profsh.function_key(row.name, row.signature, row.module)
end

--- `side` is "caller" or "callee".
local function end_of(edge, side)
  return {
    name = edge[side],
    signature = edge[side .. "_signature"],
    module = edge[side .. "_module"],
    unknown = false,
  }
end

--- The edges by the key of the function on one side, each list in the order of the table.
local function edges_by(edges, side)
  local lists = {}
  for _, edge in ipairs(edges) do
    local key = key_of(end_of(edge, side))
    lists[key] = lists[key] or {}
    table.insert(lists[key], edge)
  end
  return lists
end

--- Returns an object whose `callers` and `callees` take a row of `trace:functions()`.
---@param trace profsh.Trace
---@return table
return function(trace)
  local edges, functions, model = trace:edges(), {}, nil
  for _, row in ipairs(trace:functions()) do
    functions[key_of(row)] = row
  end
  local function finder(own_side, other_side)
    local lists = edges_by(edges, own_side)
    return function(_, row)
      model = model or trace:callers(row) -- for its columns and facts
      local rows = lists[key_of(row)] or {}
      for _, edge in ipairs(rows) do
        local other = end_of(edge, other_side)
        other = functions[key_of(other)] or other
        for _, column in ipairs(FUNCTION_COLUMNS) do
          edge[column] = other[column]
        end
      end
      return profsh.table({ columns = model.columns, rows = rows, facts = model.facts })
    end
  end
  return { callers = finder("callee", "caller"), callees = finder("caller", "callee") }
end
