---@meta profsh.editor

local editor = {}

---@class profsh.Editor
local Editor = {}

--- A line without its line break, or else nil and why there is none.
---@param prompt string
---@return string?, "interrupted"|"end"|nil
function Editor:read(prompt) end

--- Adds a line to those that the arrow keys and Ctrl-R find.
---@param line string
function Editor:remember(line) end

--- On Tab, `complete` gets the line up to the cursor, and gives text to insert, text to print, and
--- how many characters to erase first.
---@param complete fun(text: string): string?, string?, integer?
---@return profsh.Editor
function editor.open(complete) end

return editor
