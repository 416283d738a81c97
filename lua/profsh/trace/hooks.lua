-- The things that a trace's methods need from the layers above them. profsh/init.lua fills
-- this table, so that trace/ imports neither script/ nor render/.

---@class profsh.TraceHooks
---@field saved_view fun(name: string): fun(trace: profsh.Trace): profsh.Trace
---@field lua_reader fun(name: string): function
---@field reader_tags fun(name: string): profsh.DeclaredReader?
---@field detectable_readers fun(): profsh.DeclaredReader[]
---@field flame_svg fun(spec: profsh.PictureSpec, title?: string): string
local hooks = {}

return hooks
