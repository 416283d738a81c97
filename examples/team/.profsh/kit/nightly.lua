--- The functions that are above the share in the kit's limit.txt.
-- @profsh 0.2
local share = require("limits").share(profsh.script_folder() .. "/limit.txt")
local view = trace:apply("flat")
local functions = profsh.tables("top", view)[1]
show(functions:where(("self > %f"):format(view:total() * share)), "Above the limit")
