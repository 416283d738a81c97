--- A flame graph: in the terminal, or with -o x.svg or -o x.html one to zoom and search.
-- Callees are beneath their caller, the largest first. With --base a frame is as wide as its cost
-- in both traces together, orange if that grew and blue if it fell. --limit sets the maximum number
-- of frames.
-- @flag --bottom-up   Start from the innermost functions, and show who calls them
-- @option --title TEXT   The heading
-- @flag --svg   Write SVG, whatever the extension of -o
local options = { bottom_up = opts.bottom_up, limit = opts.limit }
local flame = trace:picture("flame", options)
if opts.svg or (opts.output or ""):lower():find("%.svg$") then
  io.write(flame:svg(opts.title))
elseif opts.format == "html" and trace:info({ events = false }).stacks ~= "arcs" then
  show(trace)
  show(trace:picture("explorer", options), opts.title)
else
  show(flame, opts.title)
end
