--- The functions that cost most.
-- `self` is spent in the function itself. `total` adds all that it calls, counting a recursive
-- function once for each stack. Try --sort total, or --by module.
-- @option --also METRIC...   Add the columns of another metric of the same kind
local view = trace
if #opts.also > 0 then
  view = trace:metric(trace:info().metric, table.unpack(opts.also))
end
show(view:functions(), nil, { limit = 25 })
