--- Hides the frames of the language's runtime and standard library.
-- Their cost goes to the code that called them. It knows libc and libstdc++, the kernel, Rust, Go,
-- Java, Kotlin, Android, Python and Node.
local MODULES = ("module=/^(%s|%s)/"):format(
  [=[lib(c|m|pthread|dl|rt|gcc_s|stdc\+\+|c\+\+|c\+\+abi|art|jvm)[.-]]=],
  [[libpython|ld-|\[(kernel|vdso)]]
)
local START_UP = [[/^(_start|__libc_start\w+|start_thread|clone3?)$/]]
local FILES = [[file=/^(node:|<frozen )/]]

local function set_of(words)
  local set = {}
  for word in words:gmatch("%S+") do
    set[word] = true
  end
  return set
end

local NATIVE = set_of("std core alloc __gnu_cxx")
local JVM = set_of("java javax jdk sun kotlin kotlinx dalvik libcore android")
local GO = set_of([[
  archive bufio bytes cmp compress container context crypto database encoding errors fmt hash html
  internal io iter log maps math mime net os path reflect regexp runtime slices sort strconv strings
  sync syscall text time unicode unique vendor]])

local function is_standard_python(file)
  return file:find("/lib/python[%d.]*/") and not file:find("%-packages/")
end

local function is_standard_library(frame)
  local package, file = frame.package or "", frame.file or ""
  if file:find("%.py$") then
    return is_standard_python(file)
  elseif frame.name:find("::", 1, true) and NATIVE[package:match("^[^:]*")] then
    return true
  elseif package:find(".", 1, true) and not package:find("/", 1, true) then
    return JVM[package:match("^[^.]*")] or package:find("^com%.android%.internal")
  end
  local is_go = not frame.signature and not frame.name:find("::", 1, true)
  return package == "kotlin" or is_go and GO[package:match("^[^/]*")]
end

return function(view)
  return view:hide(is_standard_library, START_UP, MODULES, FILES)
end
