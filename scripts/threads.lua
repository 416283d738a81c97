--- The cost of each thread.
-- @needs tid|thread
show(require("report.threads").of(trace), nil, { limit = 40 })
