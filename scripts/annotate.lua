--- A function's source, or its instructions, with the cost of each line.
-- `total` adds what the line calls, inlined or not.
-- @arg FUNCTION   A name or a /regex/
-- @option --source-dir DIR...   Where the source tree is now
-- @option --context N = 5   Lines to show around each line that has a cost
-- @option --functions N = 5   How many functions to show, if several match
-- @flag --asm   Show instructions, through objdump (or $OBJDUMP)
-- @inlines
local places = require("profsh.scripts.annotate.places")

local wanted = {}
for _, frame in ipairs(trace:frames(opts["function"])) do
  wanted[frame] = true
end
local functions = places.costs(trace, function(frame)
  return wanted[frame] and places.function_key(frame) or nil
end)
if #functions == 0 then
  show(trace:include(opts["function"]):functions()) -- suggests a similar name
  return
elseif #functions > opts.functions then
  profsh.note(("%d functions match; --functions %d shows all"):format(#functions, #functions))
end

local chosen = {}
for index = 1, math.min(#functions, opts.functions) do
  chosen[index] = functions[index].frame
end
require(opts.asm and "profsh.scripts.annotate.assembly" or "profsh.scripts.annotate.source")(
  trace,
  chosen,
  opts
)
