--- The call tree, pruned to its heaviest calls.
-- --limit sets the number of lines. In a deep tree only branches are indented: a line without a
-- branch mark is called by the line above it.
-- @flag --bottom-up   Start from the innermost functions, and show who calls them
if opts.format == "html" then
  show(trace:picture("flame", { bottom_up = opts.bottom_up, limit = opts.limit }))
else
  local view = opts.bottom_up and trace:invert() or trace
  show(view:tree(), nil, { limit = 50 })
end
