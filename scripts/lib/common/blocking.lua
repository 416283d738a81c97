-- What `waits` and `syscalls` share: finding the code that asked the system for something, and
-- listing the longest events.
local blocking = {}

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

local function match_any(text, patterns)
  for _, pattern in ipairs(patterns) do
    local found = text:match(pattern)
    if found then
      return found
    end
  end
end

local function is_in_kernel(frame)
  local module = frame.module or ""
  return module:find("^%[kernel")
    or module:find("^vmlinux")
    or module:find("%.ko[.%a]*$")
    or module == "[bpf]"
    or (frame.address or 0) < 0
end

local function is_in_system_library(frame)
  return match_any(frame.module or "", C_LIBRARIES) or match_any(frame.name, RUNTIMES)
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
    return frame.name:find("_page_fault$") and "(page fault)"
      or match_any(frame.name, SYSCALL_ENTRIES)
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

--- One row for each event, the longest first, with those of the fields that the view has.
---@param view profsh.Trace
---@param ... string
---@return profsh.Table
function blocking.longest(view, ...)
  return view:rows(blocking.fields(view, "duration", "time", ...)):sort("-duration")
end

return blocking
