-- The report's section on allocations, and what `allocs` and `leaks` share.
local costs = require("report.costs")

local memory = {}

-- malloc and its kin, in C, C++, Rust and Go.
local ALLOCATOR_MODULES = [[module=/^lib(jemalloc|tcmalloc\w*|mimalloc)\.so/]]
local ALLOCATOR_NAMES = ("/^(%s)/"):format(table.concat({
  [[(__libc_|__GI_+libc_|tc_|je_|mi_)?(m|c|re|v|pv)alloc(array)?$]],
  [[(posix_)?memalign$|aligned_alloc$|mmap(64)?$|(__GI_)?_*strn?dup$]],
  [[operator new|(std|__gnu_cxx)::_*(new_)?allocator(_traits)?<.*::allocate\(]],
  [[__rust_(re)?alloc|__rdl_|alloc::(alloc|raw_vec)::]],
  [[runtime\.(mallocgc|newobject|makeslice|growslice)]],
}, "|"))

--- Bytes and blocks, charged to the first caller outside the allocator.
---@param trace profsh.Trace
---@param which "alloc"|"live"
---@return profsh.Costs
function memory.of(trace, which)
  local outside = costs.without_wrappers(trace, ALLOCATOR_MODULES, ALLOCATOR_NAMES)
  return costs.of(outside, which .. "_bytes", which .. "_count")
end

---@param trace profsh.Trace
function memory.show(trace)
  show(memory.of(trace, "alloc"):by_caller(), "Allocations", { limit = 5 })
  if trace:has("live_bytes") then
    show(memory.of(trace, "live"):by_caller(), "Not freed", { limit = 5 })
  end
end

return memory
