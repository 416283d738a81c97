---@meta

--- The inputs, merged, with the view options applied. They are opened on first use.
---@type profsh.Trace
trace = nil

--- One trace for each input, with the view options applied.
---@type profsh.Trace[]
traces = nil

--- The script's options and arguments, as its header declares them: --by-thread is
--- `opts.by_thread`. `format`, `limit`, `sort` and `output` hold the common options of those names,
--- and `for_people` is false for JSON and CSV.
---@type table<string, any>
opts = nil

--- The command line's arguments that are not options; for an @raw script, all of them.
---@type string[]
arg = nil

--- Shows a table, a tree, a trace's summary, text, markup or any other value, in the format that
--- the user chose.
---@param value any
---@param title? string
---@param options? {limit: integer} rows or lines for people to read, unless --limit is given
function show(value, title, options) end

--- Reports the message if `ok` is false or nil. The script continues, and exits with status 3. A
--- script that calls `check` also fails if `profsh.doubts` finds a problem with the traces on its
--- command line.
---@param ok any
---@param message string
---@return boolean
function check(ok, message) end
