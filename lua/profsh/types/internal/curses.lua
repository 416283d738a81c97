---@meta profsh.curses

--- The terminal as a grid of characters. Rows and columns count from 0.
local curses = {}

---@class profsh.Style
---@field ink? integer an index into the terminal's palette
---@field paper? integer
---@field bold? boolean
---@field dim? boolean
---@field reverse? boolean

--- Takes over the terminal, and returns its number of colours. Returns nil if $TERM is unknown, or
--- cannot address the screen. Until `close`, a fatal signal or Ctrl-Z restores the terminal.
---@return integer?
function curses.open() end

--- Gives the terminal back, if it was taken.
function curses.close() end

--- Starts a new picture, and returns the columns and rows.
---@return integer, integer
function curses.erase() end

--- Draws UTF-8 text, which must fit in the row and hold no control character.
---@param row integer
---@param column integer
---@param text string
---@param style profsh.Style
function curses.put(row, column, text, style) end

--- Sends what has changed to the terminal, or with `whole` everything.
---@param whole? boolean
function curses.refresh(whole) end

--- Waits for a key, and returns its character or its name in ncurses, such as "^I", "KEY_UP" or
--- "KEY_RESIZE". "CLICK", "WHEEL_UP" and "WHEEL_DOWN" come with a row and a column. A signal or
--- an unknown key gives "NONE", and nil means that the terminal is gone.
---@return string?, integer, integer
function curses.key() end

return curses
