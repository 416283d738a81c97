-- The lists of functions and of lines.
local sheet = require("profsh.scripts.gprofng.sheet")

local listing = {}

--- Adds the costs of a view's functions. As in the original, equal names are one function.
---@param view profsh.Trace
---@param add function
---@param flavour string
function listing.add_functions(view, add, flavour)
  for _, row in ipairs(view:functions():select("name", "self", "total")) do
    add(row.name, (flavour == "e" and row.self or row.total) or 0)
  end
end

--- Names frames as `namer` does, by default by their name alone.
---@param view profsh.Trace
---@param namer? fun(frame: profsh.Frame): string
---@return profsh.Trace
function listing.named(view, namer)
  return view:by(namer or tostring)
end

--- `function, line 12 in "file.c"`, as far as that is known.
---@param frame profsh.Frame
---@param name? string instead of the frame's own
---@return string
function listing.line_name(frame, name)
  name = name or frame.name
  local file = (frame.file or "?"):match("[^/]*$")
  return frame.line and ('%s, line %d in "%s"'):format(name, frame.line, file) or name
end

local function list(state, title, namer)
  local costs = sheet.new(state)
  local rows = costs:collect(function(view, add, flavour)
    listing.add_functions(listing.named(view, namer), add, flavour)
  end)
  costs:write_list(title, rows)
end

---@param state gprofng.State
function listing.functions(state)
  list(state, "Functions")
end

---@param state gprofng.State
function listing.lines(state)
  list(state, "Lines", listing.line_name)
end

return listing
