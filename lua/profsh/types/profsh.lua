---@meta

--- The library. It is a global in scripts and at the prompt; elsewhere, `require "profsh"`.
---@class profsh
---@field version string Such as "0.2.0".
---@field formats string[] The names of the built-in readers.
---@field format profsh.format Numbers and names as people read them.
---@field escape profsh.escape Keeps names from being taken as markup.
---@field json profsh.json
profsh = {}

--- The opening options of the command line.
---@class profsh.OpenOptions
---@field exe? string The profiled program.
---@field symbols? string|string[] Folders of binaries and debug files.
---@field sysroot? string A copy of the profiled machine's file system.
---@field kallsyms? string A copy of the profiled machine's /proc/kallsyms.
---@field debuginfod? boolean Fetch debug files from the servers in DEBUGINFOD_URLS.
---@field mapping? string An R8 or ProGuard mapping file.
---@field input_format? string A built-in or a Lua reader, instead of detection.
---@field every_kind? boolean Read all kinds now, and not only when a query uses a large one.
---@field needs? string|string[] Metrics or fields to be used. Other tracepoints are read late.
---@field keep_inputs? boolean With over 100 inputs, load individual events at once, not lazily.
---@field jobs? integer The number of worker threads, for this and all later work.
---@field skip_unreadable? boolean One of several traces that cannot be read is only a warning.
---@field strict? boolean A warning, or a matcher that matches nothing, is an error.
---@field interpreter_frames? boolean Keep Android's interpreter in simpleperf's stacks.
---@field profiler_frames? boolean Keep a profiler's own frames in allocations, waits and I/O.
---@field records? boolean An Android trace also keeps its raw records, as the kind "records".

--- Reads a file, a folder or "-". Several are merged.
---@param paths string|string[]
---@param options? profsh.OpenOptions
---@return profsh.Trace
function profsh.open(paths, options) end

--- The traces that `open` would read: a folder that is not itself a trace is replaced by the traces
--- in it.
---@param paths string|string[]
---@return string[]
function profsh.list_traces(paths) end

--- Returns one trace with the events of all the traces, each with its views applied. The field
--- `input` tells the events apart. It keeps the first trace's choice of metric and kind, and asking
--- it for a result is an error if the traces measure different things.
---@param traces profsh.Trace[]
---@return profsh.Trace
function profsh.merge(traces) end

--- A table of your own rows, for `show`. A column is a name, `{name, unit}` or a Column; a row has
--- its values by name or in the order of the columns.
---@param spec {columns: (string|table)[], rows?: table[], facts?: profsh.Facts}
---@return profsh.Table
function profsh.table(spec) end

--- One of the words that `profsh.error_kind` returns.
---@alias profsh.ErrorKind string

--- The kind of the error that `pcall` has just caught, if it came from profsh and has one:
--- "not_applicable" (the trace lacks a field, a metric or stacks), "unlike_inputs", "not_a_trace",
--- "syntax", "too_large", "no_memory", "interrupted", or "failed" for any other bad input.
---@param problem any
---@return profsh.ErrorKind?
function profsh.error_kind(problem) end

--- Calls `work` with the arguments, and returns its results. If the trace lacks what `work` asks
--- for, it returns nil and the reason instead. Any other error is raised as usual.
---@param work function
---@param ... any
---@return ...
function profsh.if_applicable(work, ...) end

--- Returns a view of each trace such that all sum the same thing, so that their numbers can be
--- compared. It is an error if they measure different things and no shared metric was chosen.
---@param traces profsh.Trace[]
---@return profsh.Trace[]
function profsh.align(traces) end

--- Returns the traces with functions renamed so that the same function has the same name in each,
--- as `diff` and `base` do.
---@param traces profsh.Trace[]
---@return profsh.Trace[]
function profsh.pair_functions(traces) end

--- A table key that is equal for two rows or frames only if they are the same function.
---@param name string
---@param signature? string
---@param module? string
---@return string
function profsh.function_key(name, signature, module) end

--- Starts a trace that Lua fills. `metrics` is `{cpu = "ns"}`, or a list such as
--- `{{"cpu", "ns"}, {"samples", "count"}}` whose first is the default. `fields` has units by name.
--- If events have the fields `time` and `duration`, a metric in ns is taken to be their elapsed
--- time, which a [range](time-ranges.md) clips.
---@param spec? profsh.KindSpec|{path: string}
---@return profsh.Builder
function profsh.builder(spec) end

--- Parses an amount and returns its value and unit: "2ms" is 2000000 and "ns", "4KiB" 4096 and
--- "bytes", "20%" 0.2 and "ratio". A bare number has no unit, and any other text returns nil.
---@param text string
---@return number?
---@return profsh.Unit?
function profsh.parse_amount(text) end

--- Which of the library's types a value has, if any.
---@param value any
---@return "trace"|"table"|"tree"|"frame"|nil
function profsh.kind_of(value) end

--- Reports a mistake on the script's command line, and ends the script with exit status 2.
---@param message string
function profsh.usage(message) end

--- Prints the text on standard error, once, as "profsh: note: TEXT".
---@param text string
function profsh.note(text) end

--- Whether the path is a regular file, which is safe to read.
---@param path string
---@return boolean
function profsh.is_file(path) end

--- A text file's content, without a byte-order mark and with "\n" between lines.
---@param path string
---@return string
function profsh.read_text(path) end

--- Writes a file atomically, and never over an input.
---@param path string
---@param content string
---@param options? {make_folders?: boolean}
function profsh.write_file(path, content, options) end

--- Returns the reasons why a check should not trust these runs: one for each run that is damaged or
--- empty, and one for each view option of the command line that matches nothing in any run. The
--- list is empty if there is no such problem.
---@param traces profsh.Trace[]
---@return string[]
function profsh.doubts(traces) end

--- Your own markup, for `show`. Formats other than HTML show `fallback`. In the sandbox HTML output
--- also shows `fallback`, or the escaped markup if there is no fallback.
---@param markup string
---@param fallback? any
---@return profsh.Html
function profsh.html(markup, fallback) end

--- Your own Markdown, for `show`. Other formats show `fallback`, or else the text as it is.
---@param text string
---@param fallback? any
---@return profsh.Markdown
function profsh.markdown(text, fallback) end

--- Runs a program without a shell, and waits for it.
---@param argv string[]
---@param input? string Its standard input.
---@param folder? string Its working directory.
---@return string # Its standard output.
---@return integer # Its exit status.
---@return string # Its standard error.
function profsh.run(argv, input, folder) end

--- Runs another script on a trace, by default on `trace`, into the same output. Returns whether its
--- checks passed. The script opens and narrows other traces, such as a `--base`, as the command
--- line says. A last argument `{open = OPTIONS, view = FUNCTION}` says how to do that instead.
---@param script string A name or a file, as on the command line.
---@param view? profsh.Trace
---@param ... string|table Its options and arguments.
---@return boolean
function profsh.report(script, view, ...) end

--- Runs a script as `profsh.report` does, but shows nothing. Returns the tables that its JSON
--- would hold, by position and by title.
---@param script string A name or a file, as on the command line.
---@param view? profsh.Trace
---@param ... string|table Its options and arguments.
---@return table<integer|string, profsh.Table>
function profsh.tables(script, view, ...) end

--- The last table or tree that was shown, also by another script.
---@return profsh.Table|profsh.Node|nil
function profsh.last_shown() end

--- The folder of the running script, in which it can keep data files. A module, a view or a reader
--- gets the path of its own file as the second value of `...`.
---@return string?
function profsh.script_folder() end

--- JSON text.
---@class profsh.json
---@field null lightuserdata Stands for null.
local json = {}

--- Returns compact JSON with sorted keys. An empty table becomes `[]`, a result table becomes the
--- list of its rows, and a frame becomes its name.
---@param value any
---@return string
function json.encode(value) end

--- Raises an error with the line and column if the text is not JSON.
---@param text string
---@return any
function json.decode(text) end
