--- Hides the frames of the language's runtime and standard library.
-- Their cost goes to the code that called them. It knows libc and libstdc++, the kernel, Rust, Go,
-- Java, Kotlin, Android and Node.
local MODULES =
  [[^(lib(c|m|pthread|dl|rt|gcc_s|stdc\+\+|c\+\+|c\+\+abi|art|jvm)[.-]|ld-|\[(kernel|vdso))]]
local NAMES = {
  [[(std|core|alloc|__gnu_cxx)::]],
  [[<(std|core|alloc)::]],
  [[(runtime|syscall|internal/[\w/]+)\.]],
  [[(javax?|jdk|sun|kotlinx?|dalvik|libcore|android|com\.android\.internal)[./]\w+[./]\w]],
  [[(_start|__libc_start\w+|start_thread|clone3?)$]],
}

return function(view)
  local names = ("/^(%s)/"):format(table.concat(NAMES, "|"))
  return view:hide(names, ("module=/%s/"):format(MODULES), "file=/^node:/")
end
