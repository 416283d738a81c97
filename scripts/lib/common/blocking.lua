-- What `waits` and `syscalls` share: finding the code that asked the system for something, and
-- listing the longest events.
local blocking = {}

local LONGEST_SHOWN = 10

local KERNEL_MODULES = { "^%[kernel", "^vmlinux", "%.ko[.%a]*$", "^%[bpf%]$" }
local C_LIBRARIES = { "^libc[.-]", "^libpthread[.-]", "^librt[.-]", "^ld%-", "^%[vdso" }
--- The layers of Go and Java that lie between a program and the C library or the kernel.
local RUNTIMES = {
  "^runtime[./]",
  "^syscall%.",
  "^internal/",
  "^java%.lang%.Object%.wait",
  "^java%.lang%.Thread%.sleep",
  "^java%.util%.concurrent%.locks%.",
  "%.misc%.Unsafe%.park$",
}
--- The kernel's functions that begin a system call.
local SYSCALL_ENTRIES =
  { "^__x64_sys_(.+)", "^__ia32_sys_(.+)", "^__arm64_sys_(.+)", "^__do_sys_(.+)", "^ksys_(.+)" }

--- A function that gives the first match of these patterns in a text, or false. It remembers its
--- answers, since many frames share a module or a name.
local function matcher(patterns)
  local answers = {}
  return function(text)
    if answers[text] == nil then
      answers[text] = false
      for _, pattern in ipairs(patterns) do
        answers[text] = answers[text] or text:match(pattern) or false
      end
    end
    return answers[text]
  end
end

local is_kernel, is_c_library = matcher(KERNEL_MODULES), matcher(C_LIBRARIES)
local is_runtime, syscall_of_entry = matcher(RUNTIMES), matcher(SYSCALL_ENTRIES)

local function is_in_kernel(frame)
  return is_kernel(frame.module or "") or (frame.address or 0) < 0
end

local function is_in_system_library(frame)
  return is_c_library(frame.module or "") or is_runtime(frame.name)
end

--- An address in no module is debris from a stack that could not be followed.
local function name_caller(frame)
  if is_in_kernel(frame) or is_in_system_library(frame) or frame.unknown and not frame.module then
    return nil
  elseif frame.unknown and frame.signature then
    return frame.name .. " " .. frame.signature
  end
  return frame.name
end

local function name_call(frame)
  if is_in_kernel(frame) then
    return frame.name:find("_page_fault$") and "(page fault)" or syscall_of_entry(frame.name) or nil
  elseif is_in_system_library(frame) then
    return not frame.unknown and frame.name or nil
  end
  return "(unknown)" -- library functions further out, such as start_thread, are not the call
end

--- Adds the field `caller`: the innermost function outside the kernel and the C library.
---@param view profsh.Trace
---@return profsh.Trace
function blocking.with_caller(view)
  return view:label("caller", name_caller)
end

--- Adds the field `call`: the system call or library function that the thread was in.
---@param view profsh.Trace
---@return profsh.Trace
function blocking.with_call(view)
  return view:label("call", name_call)
end

--- Counts, quantiles and single events mean nothing once a baseline is subtracted.
---@param trace profsh.Trace
---@param metric string
function blocking.refuse_difference(trace, metric)
  if trace:info({ events = false }).difference then
    profsh.usage(("to compare two runs, use `profsh diff --metric %s`"):format(metric))
  end
end

--- Says what to record if there are rows, but none has a caller.
---@param rows profsh.Table
function blocking.note_missing_callers(rows)
  if #rows > 0 and #rows:where("caller ~= nil") == 0 then
    profsh.note("no stack shows the program's own code; perf needs --call-graph dwarf for that")
  end
end

--- Those of the fields that the view has. It has `input` only if there are several.
---@param view profsh.Trace
---@param ... string
---@return string[]
function blocking.fields(view, ...)
  local info, present = view:info({ events = false }), {}
  local is_known = { input = #info.inputs > 1 }
  for _, field in ipairs(info.fields) do
    if field ~= "input" then
      is_known[field] = true
    end
  end
  for _, field in ipairs({ ... }) do
    if is_known[field] then
      table.insert(present, field)
    end
  end
  return present
end

--- Shows the longest events, with those of the fields that the view has.
---@param view profsh.Trace
---@param title string
---@param ... string
function blocking.show_longest(view, title, ...)
  local fields = blocking.fields(view, "duration", "time", ...)
  local count = opts.limit or opts.for_people and LONGEST_SHOWN or 0
  if count > 0 and not opts.sort then
    show(view:largest(count, fields), title)
  else
    show(view:rows(fields):sort("-duration"), title, { limit = LONGEST_SHOWN })
  end
end

return blocking
