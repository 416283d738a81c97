--- A function's source, or its instructions, with the cost of each line.
-- `total` adds what the line calls, inlined or not.
-- @arg FUNCTION   A name or a /regex/
-- @option --source-dir DIR...   Where the source tree is now
-- @option --context N = 5   Lines to show around each that has a cost
-- @option --functions N = 5   How many to show, if several match
-- @flag --asm   Show instructions, through objdump (or $OBJDUMP)
local places = require("annotate.places")

local view = places.with_inlines(trace)
local wanted = {}
for _, frame in ipairs(view:frames(opts["function"])) do
  wanted[frame] = true
end
local functions = places.costs(view, function(frame)
  return wanted[frame] and places.function_key(frame) or nil
end)
if #functions == 0 then
  show(view:include(opts["function"]):functions()) -- says what is near the name
  return
elseif #functions > opts.functions then
  profsh.note(("%d functions match; --functions %d shows all"):format(#functions, #functions))
end

local chosen = {}
for index = 1, math.min(#functions, opts.functions) do
  chosen[index] = functions[index].frame
end
require(opts.asm and "annotate.assembly" or "annotate.source")(view, chosen, opts)
