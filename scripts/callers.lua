--- Who calls a function, and what it calls.
-- @arg FUNCTION   A name or a /regex/
local wanted = opts["function"]
local callers, callees = trace:callers(wanted), trace:callees(wanted)
show(callers, "Callers of " .. wanted, { limit = 20 })
show(callees, "Called by " .. wanted, { limit = 20 })
