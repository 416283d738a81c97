-- Costs by source line or address, shared by `lines` and `annotate`.
local places = {}

--- The trace with its inlined calls, unless the user has chosen either way. Copies of `lines` and
--- `annotate` that 0.1's `profsh new --from` made call this; today's scripts use @inlines.
---@param trace profsh.Trace
---@return profsh.Trace
function places.with_inlines(trace)
  local info = trace:info()
  for _, step in ipairs(info.view) do
    if step:find("^inlines") then
      return trace
    end
  end
  return info.stacks == "arcs" and trace or trace:inlines(true)
end

---@class places.Cost
---@field frame profsh.Frame one of those that have the key
---@field self integer
---@field total integer?

--- Groups frames by `key_of(frame)`, and returns the cost of each group, the largest `self` first.
---@param trace profsh.Trace
---@param key_of fun(frame: profsh.Frame): string?
---@return places.Cost[] costs, table layout for `places.table`
function places.costs(trace, key_of)
  local frames, costs = {}, {}
  local rows = trace
    :by(function(frame)
      local key = key_of(frame) or "elsewhere"
      frames[key] = frame
      return key
    end)
    :functions()
  frames.elsewhere = nil
  for _, row in ipairs(rows) do
    costs[#costs + 1] = frames[row.name]
      and { frame = frames[row.name], self = row.self, total = row.total }
  end
  return costs, { facts = rows.facts, share = not trace:info().difference or nil }
end

--- A table of the rows with `self`, `total`, and then these columns.
---@param rows table[]
---@param layout table
---@param ... table|string
---@return profsh.Table
function places.table(rows, layout, ...)
  local unit, share = layout.facts.unit, layout.share
  local columns = { { "self", unit, share = share }, { "total", unit, share = share }, ... }
  return profsh.table({ columns = columns, rows = rows, facts = layout.facts })
end

--- Returns a key that identifies the frame's function, and can be used as a frame's name.
---@param frame profsh.Frame
---@return string
function places.function_key(frame)
  return ("%s\n%s\n%s"):format(frame.name, frame.signature or "", frame.module or "")
end

--- Returns a key that identifies the frame's function and line.
---@param frame profsh.Frame
---@return string
function places.line_key(frame)
  return ("%s\n%s\n%d"):format(places.function_key(frame), frame.file or "", frame.line or 0)
end

--- "FILE:LINE", if the frame has a line.
---@param frame profsh.Frame
---@return string?
function places.spell(frame)
  return frame.line and ("%s:%d"):format(frame.file or "?", frame.line)
end

--- The rows within `context` of a row that has a cost.
---@param rows table[]
---@param context integer
---@return table[]
function places.excerpt(rows, context)
  local kept, next_index = {}, 1
  for index, row in ipairs(rows) do
    if row.self then
      local last = math.min(index + context, #rows)
      table.move(rows, math.max(index - context, next_index), last, #kept + 1, kept)
      next_index = last + 1
    end
  end
  return kept
end

return places
