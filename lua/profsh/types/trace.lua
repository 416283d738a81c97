---@meta

--- Picks frames: an exact name (with any signature; a C++ name also without its parameters), a
--- "/regex/", either of those after `name=`, `module=`, `class=` or `file=`, a row or frame from a
--- result (exactly that function), a function of the frame, or a list or table of any of these.
---@alias profsh.Matcher string|table|profsh.Frame|fun(frame: profsh.Frame): any

--- Nanoseconds, or text such as "1.5s".
---@alias profsh.Time number|string

--- Events with stacks, seen through a chain of views. Each view method returns a new trace and
--- leaves the original unchanged.
---@class profsh.Trace
local Trace = {}

--- Chooses what is summed, and with it the kind of event. Further metrics add the columns
--- `NAME_self` and `NAME_total`. Its place in a chain does not matter. Any numeric field can
--- serve as a metric.
---@param name string
---@param ... string
---@return profsh.Trace
function Trace:metric(name, ...) end

--- Chooses the kind of event, where several have the metric, and leaves out inputs that lack it.
--- The full name of a part, such as `cpu_core/cycles/`, chooses that part.
---@param name string
---@return profsh.Trace
function Trace:kind(name) end

--- `live_bytes` and `live_count` as of this time, or of "peak". The default metric becomes
--- `live_bytes`.
---@param moment profsh.Time
---@return profsh.Trace
function Trace:at(moment) end

--- Keeps the events of any of these threads. Each is an id (a number, or a string of digits), a
--- name or a /regex/.
---@param ... string|integer
---@return profsh.Trace
function Trace:thread(...) end

--- Keeps the events of any of these processes, given as for `thread`.
---@param ... string|integer
---@return profsh.Trace
function Trace:process(...) end

--- Keeps these sections, numbered from 0: 2, "1-3" (both ends included) or "last".
---@param range string|integer
---@return profsh.Trace
function Trace:section(range) end

--- Keeps what happens at or after this time. Of an event that began earlier and still lasts, a
--- metric of elapsed time counts the part that is left: see [ranges](time-ranges.md).
---@param time profsh.Time
---@return profsh.Trace
function Trace:from(time) end

--- Keeps what happens before this time, clipping as `from` does.
---@param time profsh.Time
---@return profsh.Trace
function Trace:to(time) end

--- Keeps what happens in any of these intervals, clipping as `from` does. Each row has `time` and
--- `duration`; with `tid` or `input` it applies only there. If all rows have a `pid` beside their
--- `tid`, both must match.
---@param rows profsh.Table|table[]
---@return profsh.Trace
function Trace:during(rows) end

--- Keeps events whose stack has any of these frames.
---@param ... profsh.Matcher
---@return profsh.Trace
function Trace:include(...) end

--- Keeps events whose stack has none of these frames.
---@param ... profsh.Matcher
---@return profsh.Trace
function Trace:exclude(...) end

--- Keeps events whose stack has these frames in this order, outermost first. Gaps are allowed.
---@param ... profsh.Matcher
---@return profsh.Trace
function Trace:sequence(...) end

--- Keeps events for which the expression holds, such as "size > 4KiB and has('malloc')".
---@param expression string
---@return profsh.Trace
function Trace:where(expression) end

--- Starts each stack at its outermost match, and drops events without one.
---@param ... profsh.Matcher
---@return profsh.Trace
function Trace:focus(...) end

--- Removes these frames. The cost goes to what is then innermost.
---@param ... profsh.Matcher
---@return profsh.Trace
function Trace:hide(...) end

--- Removes every frame that does not match, so each cost goes to the innermost one that does. An
--- event that has none is left with no stack.
---@param ... profsh.Matcher
---@return profsh.Trace
function Trace:only(...) end

--- Removes everything that these frames call, and charges it to them.
---@param ... profsh.Matcher
---@return profsh.Trace
function Trace:prune(...) end

--- Keeps the `count` innermost frames of each stack.
---@param count integer
---@return profsh.Trace
function Trace:depth(count) end

--- Reverses each stack, so that the innermost frame comes first.
---@return profsh.Trace
function Trace:invert() end

--- Cuts a stack back to a function's earlier frame when it recurs: `a b c b d` becomes `a b d`.
---@return profsh.Trace
function Trace:fold_recursion() end

--- Expands inlined calls into frames (from DWARF, if need be), or folds them into their callers.
---@param on? boolean True if left out.
---@return profsh.Trace
function Trace:inlines(on) end

--- Names frames by "module", "class", "package", "method", "file", "line" or "address", or by what
--- a function returns for each frame (nil leaves the frame as it is).
---@param key string|fun(frame: profsh.Frame): string?
---@return profsh.Trace
function Trace:by(key) end

--- Rewrites the names of the frames that match. After a /regex/ on the name, the text replaces
--- each match, and `$1` stands for a group; otherwise it is the whole name. A renamed function has
--- no signature or module, so functions that get the same name are merged.
---@param matcher profsh.Matcher
---@param replacement string|fun(frame: profsh.Frame): string?
---@return profsh.Trace
function Trace:rename(matcher, replacement) end

--- Adds the value of a field, such as "thread", to each stack as its outermost frame.
---@param field string
---@return profsh.Trace
function Trace:root(field) end

--- Gives each event a `duration`: the time until the next event of `second` that has the same
--- values of the key fields. It also gets that event's fields; one whose name is taken gets the
--- prefix `end_`. These are nil if no such event follows. Both must be views of the same inputs.
---@param second profsh.Trace
---@param ... string The key fields. Default: `tid`.
---@return profsh.Trace
function Trace:pair(second, ...) end

--- Adds a text field. Its value is what `rule` returns for the innermost frame of the event's stack
--- for which it does not return nil.
---@param name string
---@param rule fun(frame: profsh.Frame): any
---@return profsh.Trace
function Trace:label(name, rule) end

--- This trace minus another. Asking for a result is an error if only one of them has the metric.
--- With `normalize` the other is first scaled to the same total.
---@param other profsh.Trace
---@param options? {normalize?: boolean}
---@return profsh.Trace
function Trace:base(other, options) end

--- Applies a saved view, by its name on the script path, or a function from trace to trace.
---@param view string|fun(trace: profsh.Trace): profsh.Trace
---@return profsh.Trace
function Trace:apply(view) end

--- A trace with one event for each call of these functions (of all, if none is given), to be
--- queried with `group`, `where` and `rows`. Earlier filters select calls by their start, and a
--- selected call keeps its whole `duration`. Needs a trace of entries and exits.
---@param ... profsh.Matcher
---@return profsh.Trace
function Trace:single_calls(...) end

--- The sum of the metric.
---@return integer
function Trace:total() end

--- What the trace is and holds. `events = false` omits everything that needs a pass over the
--- events: their number and times, and the dominator tree of a file with only a heap dump, which
--- then lists no kinds. It also works on inputs that measure different things; `metric` and `kind`
--- are then nil.
---@param options? {events?: boolean}
---@return profsh.Info
function Trace:info(options) end

--- Whether any kind has this metric, or the current kind this field. "heap_dump" asks whether an
--- input holds one.
---@param name string
---@return boolean
function Trace:has(name) end

--- One row for each function: `name`, `signature`, `module`, `class`, `file`, `unknown`, `self`
--- and `total` (once for each stack; nil in a cycle of recorded arcs). Entry/exit traces add
--- `calls` (outermost) and `recursive_calls`. Ordered by `self`.
---@return profsh.Table
function Trace:functions() end

--- The functions that call these directly, with `total` (once for each stack) and `calls`.
---@param ... profsh.Matcher
---@return profsh.Table
function Trace:callers(...) end

--- The functions that these call directly, with the columns of `callers`.
---@param ... profsh.Matcher
---@return profsh.Table
function Trace:callees(...) end

--- One row for each `caller` and `callee`: `total` (once for each stack), `every` (for each
--- occurrence), `self` (the callee's, when so called) and `calls`. `recursion` splits rows by
--- `caller_recursive` and `callee_recursive`: whether that frame's function also occurs nearer the
--- root of the stack. `roots` adds the outermost frames, with a nil caller.
---@param options? {recursion?: boolean, roots?: boolean}
---@return profsh.Table
function Trace:edges(options) end

--- One row for each distinct list of functions: `stack` and `total`.
---@return profsh.Table
function Trace:stacks() end

--- The distinct frames that match, or all of them, in no particular order. The view's event filters
--- do not affect the list.
---@param ... profsh.Matcher
---@return profsh.Frame[]
function Trace:frames(...) end

--- One row for each distinct value of the expressions, with `total` and `events`. A column is named
--- by its expression, or by its key in a table: `group("tid", {p99 = "quantile(size, 0.99)"})`.
--- Expressions that are a `sum`, `min`, `max`, `mean` or `quantile` (nearest rank) are aggregates,
--- not keys. The key "stack" groups events that have the same list of functions.
---@param ... string|table
---@return profsh.Table
function Trace:group(...) end

--- One row for each event, in file order. Columns are given as for `group`; "stack" is also a valid
--- column.
---@param ... string|table
---@return profsh.Table
function Trace:rows(...) end

--- Like `rows`, but only for the `count` events whose first column is largest, in that order:
--- `largest(10, "duration", "time", "stack")`. That column must be a whole number, and events
--- without it are left out. It needs no memory for the other events.
---@param count integer
---@param ... string|table
---@return profsh.Table
function Trace:largest(count, ...) end

--- `time` and `total` for each step, from 0 (or `from`) to the last event, empty steps included.
--- `live_bytes` and `live_count` are the level at the step's end; other metrics are sums.
---@param step profsh.Time
---@return profsh.Table
function Trace:timeline(step) end

--- A round step for `timeline`: the smallest of 1, 2, 5, 10, 20 ... ns that covers the view in at
--- most `most` steps.
---@param most integer
---@return integer
function Trace:time_step(most) end

--- The first time at which the most memory was live.
---@return integer
function Trace:peak() end

--- `single_calls` as a table in time order: `name`, `time`, `duration`, `cpu` (if recorded), `tid`,
--- `thread`, `depth` (1 is outermost) and, with several inputs, `input`.
---@param ... profsh.Matcher
---@return profsh.Table
function Trace:calls(...) end

--- The root of the call tree. Nodes are made only as they are read.
---@return profsh.Node
function Trace:tree() end

--- Iterates over the events of the current kind, by "time" (the default) or in "file" order. The
--- event has each field and metric, and `stack`. The same object is reused for every event, so copy
--- any value that you want to keep.
---@param options? {order?: "time"|"file"}
---@return fun(): table<string, any>?
function Trace:events(options) end

--- A picture for `show`. In a page, "explorer" has a timeline, flame graphs and the functions,
--- which all follow the threads, time and metric that the reader picks. "timeline", "flame" and
--- "functions" are those panels one by one, and share one view if they are of the same trace.
--- "memory" has live and allocated bytes over time. A terminal draws only "flame", and otherwise
--- the tree or table behind the picture is shown.
---@param name "explorer"|"flame"|"functions"|"timeline"|"memory"
---@param options? {bottom_up?: boolean, limit?: integer} For flame graphs; `limit` caps the frames.
---@return profsh.Picture
function Trace:picture(name, options) end

--- Writes the current kind for another tool, atomically, and never over an input. "-" is
--- standard output.
---@param path string
---@param format? "pprof"|"folded"|"speedscope"|"callgrind"|"chrome" Default: from the extension.
function Trace:save(path, format) end

--- The trace's Java heap dump. If the file has several, this is the last one in the chosen
--- sections.
---@return profsh.Heap
function Trace:heap() end

--- The histogram of `heap():classes`, filtered and grouped by this view's `include`, `exclude`,
--- `focus`, `hide`, `by` and `rename`, which apply to each class by itself.
---@param options? {retained?: boolean}
---@return profsh.Table
function Trace:classes(options) end

--- Releases the trace now, as `<close>` does. Views and results made from it stay usable, and its
--- memory is freed with the last of them.
function Trace:close() end

--- What `trace:info()` returns. The fields about a kind or a metric describe the current one.
---@class profsh.Info
---@field format string Several are joined by commas.
---@field inputs table[] Each has `path`, `format`, `sections`, `duration` and `heap_dump`.
---@field metric string
---@field quantity string What the metric sums, as a heading names it: "cpu-clock" for a period.
---@field unit profsh.Unit
---@field kind string
---@field stacks "full"|"cut"|"arcs" With "cut", totals are lower bounds.
---@field snapshot boolean Only the last selected section of each input counts.
---@field entries boolean Single calls can be listed.
---@field aggregated boolean An event stands for [many](exports.md#pprof), as in a pprof export.
---@field metrics string[] The metrics of all kinds of event.
---@field fields string[]
---@field columns string[] The fields, then the kind's metrics.
---@field units table<string, profsh.Unit> The unit of each column, by name and by alias.
---@field kinds table[] Has name, events, inputs, stacks, snapshot, entries, metrics and fields.
---@field events integer The number of events that the view keeps.
---@field first_time? integer When the first of them starts.
---@field last_time? integer When the last of them ends.
---@field duration? integer The longest input's recorded duration, or else `last_time`.
---@field modules profsh.Table name, state, path, build_id, file, debug_file and searched.
---@field facts {input: string, name: string, value: string}[] The profiler's own metadata.
---@field warnings string[]
---@field notes string[]
---@field view string[] The views that were applied, in words.
---@field difference boolean Whether a baseline was subtracted.
---@field time_filtered boolean Whether `from`, `to` or `during` was applied.
