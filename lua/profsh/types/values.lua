---@meta

--- What a column holds, which decides how it is shown.
---@alias profsh.Unit "ns"|"bytes"|"count"|"ratio"|"number"|"date"|"address"|"text"|"boolean"
---| "stack"

--- What a result sums.
---@class profsh.Facts
---@field metric string
---@field quantity? string What the metric sums, as a heading names it: "cpu-clock" for a period.
---@field unit profsh.Unit
---@field total integer
---@field inverted? boolean For a tree, whether it starts from the innermost functions.

--- A column of a table.
---@class profsh.Column
---@field name string
---@field unit profsh.Unit
---@field share? number If set, reports also show each value as a percentage of this total.
---@field detail? boolean Text output shows it only to tell equal names apart.

--- Rows with named columns. `#t` counts them, and `t[i]` and `ipairs(t)` create each row on demand,
--- as a plain Lua table. No method changes the table.
---@class profsh.Table
---@field columns profsh.Column[]
---@field facts profsh.Facts|false
---@field [integer] table<string, any>
local Table = {}

--- One column as a plain list, which costs far less than making each row. A missing value leaves a
--- hole, so count with `#t`.
---@param column string
---@return any[]
function Table:values(column) end

--- Sorts by these columns in turn; "-self" is largest first. Ties keep their order; nil is last.
---@param ... string
---@return profsh.Table
function Table:sort(...) end

--- The first `count` rows. With columns, the first `count` of each group that is equal in those.
---@param count integer
---@param ... string
---@return profsh.Table
function Table:head(count, ...) end

--- The rows for which an expression over the columns holds, such as "self > 5ms".
---@param expression string
---@return profsh.Table
function Table:where(expression) end

--- The sum of a column, leaving nil out.
---@param column string
---@return number
function Table:sum(column) end

--- One row for each distinct key, in order of appearance, with the number of its `rows`. Keys and
--- aggregates are given as for a trace's `group`. Without aggregates, every amount is summed,
--- except `time`, and a `total` beside a `self`: the totals of callers and callees overlap.
---@param ... string|table
---@return profsh.Table
function Table:group(...) end

--- One row for each value of `down`, and one column for each value of `across`. A cell is the sum
--- of the column `value`, or `value` is an aggregate such as "max(duration)".
---@param down string
---@param across string
---@param value string
---@return profsh.Table
function Table:pivot(down, across, value) end

--- The rows for which the function returns a true value.
---@param keeps fun(row: table<string, any>): any
---@return profsh.Table
function Table:filter(keeps) end

--- These columns, in this order. `{new = "old"}` renames one.
---@param ... string|table<string, string>
---@return profsh.Table
function Table:select(...) end

--- Adds a column, or replaces the one of that name.
---@param name string
---@param compute fun(row: table<string, any>, index: integer): any
---@param unit? profsh.Unit By default, inferred from the values.
---@return profsh.Table
function Table:add(name, compute, unit) end

--- The rows of both, paired where these columns are equal (by default, the text columns that both
--- have). A missing number is 0. A column of `other` whose name is taken gets its metric in front,
--- as in `alloc_bytes_self`, or `other_` if the metrics are the same.
---@param other profsh.Table
---@param ... string
---@return profsh.Table
function Table:join(other, ...) end

--- One level of a stack. `tostring` returns its name. A stack is a list of frames, outermost first,
--- and `tostring` joins their names with semicolons.
---@class profsh.Frame
---@field name string
---@field signature? string
---@field class? string Its class or namespace.
---@field method string The name without its class and parameters.
---@field public package? string In Go the import path, and in C++ and Rust the namespace.
---@field stable_name string The name without what differs between builds or runs, as `.part.0`.
---@field module? string The base name of its binary or library.
---@field file? string Looked up in DWARF on first use, like `line`.
---@field line? integer
---@field address? integer In native code, a link-time address in the module's file.
---@field inlined boolean Whether it was inlined into the frame before it.
---@field unknown boolean Whether it represents code that has no name.

--- A node of a call tree: all stacks that begin with the same functions.
---@class profsh.Node
---@field name string "(all)" at the root.
---@field frame? profsh.Frame Nil at the root.
---@field self integer At the root, the cost of events without a stack.
---@field total integer
---@field children profsh.Node[] Largest first. Each access creates a new list.
---@field parent? profsh.Node
---@field depth integer 0 at the root.
---@field facts profsh.Facts
local Node = {}

--- Iterates depth first over this node's descendants, returning each with its relative depth.
---@return fun(): profsh.Node?, integer
function Node:walk() end

--- What `trace:picture` returns.
---@class profsh.Picture
local Picture = {}

--- A flame graph as a self-contained SVG file, with zoom and search.
---@param title? string
---@return string
function Picture:svg(title) end

--- What a builder fills: one kind of event.
---@class profsh.KindSpec
---@field kind? string Its name; `clock` by default.
---@field metrics? table As for `profsh.builder`; `samples` by default.
---@field fields? table<string, profsh.Unit> Units by name, for fields that need one.
---@field stacks? "full"|"cut"|"arcs" Whether outer frames are missing, or only calls are known.
---@field snapshot? boolean Whether sections are states at a moment, of which only the last counts.

--- The file that a [reader](readers.md) is given, decompressed and, if it is text, decoded.
---@class profsh.Input
---@field size integer In bytes.
local Input = {}

--- The bytes from an offset, counted from 0; by default, all of them.
---@param offset? integer
---@param size? integer
---@return string
function Input:read(offset, size) end

--- Iterates over the lines, returning each without its ending, its number, and whether it had an
--- ending. The last line of a file that was cut short has none.
---@return fun(): string?, integer, boolean
function Input:lines() end

--- Makes a trace: either with `add`, or with `enter` and `exit`. A frame is a name, or a table with
--- `name` and any of `signature`, `module`, `class`, `file`, `line`, `address` and `inlined`; pass
--- the same table again for the same frame. Most methods return the builder.
---@class profsh.Builder
local Builder = {}

--- Adds an event. `values` has its metrics and any fields by name. A plain number is the value of
--- the first metric; if `values` is omitted, that value is 1. Numbers are rounded to integers.
---@param stack (string|table|profsh.Frame)[] Outermost first.
---@param values? table<string, number|string>|number
---@return profsh.Builder
function Builder:add(stack, values) end

--- Adds the calls from one function to another, with their inclusive cost, to a builder with
--- `stacks = "arcs"`. There `add` takes a single frame, with its self cost.
---@param caller string|table|profsh.Frame
---@param callee string|table|profsh.Frame
---@param values? table<string, number|string>|number
---@return profsh.Builder
function Builder:arc(caller, callee, values) end

--- Returns a builder for another kind of event in the same trace. `finish` on any of them ends all.
---@param spec profsh.KindSpec
---@return profsh.Builder
function Builder:kind(spec) end

--- A thread enters a function. `time` is in ns and is summed as the builder's metric in ns, or as
--- `wall`. If there are two such metrics and one is `cpu`, also pass the thread's CPU clock as
--- `cpu`.
---@param tid integer
---@param time number
---@param frame string|table|profsh.Frame
---@param cpu? number
---@return profsh.Builder
function Builder:enter(tid, time, frame, cpu) end

--- A thread leaves its innermost function.
---@param tid integer
---@param time number
---@param cpu? number
---@return profsh.Builder
function Builder:exit(tid, time, cpu) end

--- Names a thread, for `enter` and `exit`, and for the events with that `tid` that are added later.
---@param tid integer
---@param name string
---@return profsh.Builder
function Builder:thread(tid, name) end

--- Records a piece of the profiler's metadata about the run, which `info` shows.
---@param name string
---@param value any
---@return profsh.Builder
function Builder:fact(name, value) end

--- Adds a warning, which means that data was lost.
---@param text string
---@return profsh.Builder
function Builder:warn(text) end

--- Adds a note: something that helps to interpret the numbers.
---@param text string
---@return profsh.Builder
function Builder:note(text) end

--- Returns the trace. The builder cannot be used afterwards.
---@return profsh.Trace
function Builder:finish() end
