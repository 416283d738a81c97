---@meta profsh.interrupts

local interrupts = {}

--- As xpcall, with one result. Ctrl-C stops `work` and ends here, past any pcall within.
---@param work function
---@param handler fun(problem: any): any
---@return "done"|"failed"|"interrupted", any
function interrupts.protect(work, handler) end

--- From now on Ctrl-C never kills the process. Until then a second one does.
function interrupts.survive() end

return interrupts
