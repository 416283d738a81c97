-- The report's section on allocations, and what `allocs` and `leaks` share.
local costs = require("profsh.scripts.report.costs")

local memory = {}

-- malloc and its kin, in C, C++, Rust and Go.
local ALLOCATOR_MODULES = [[module=/^lib(jemalloc|tcmalloc\w*|mimalloc)\.so/]]
local ALLOCATOR_NAMES = ("/^(%s)/"):format(table.concat({
  [[(__libc_|__GI_+libc_|tc_|je_|mi_)?(m|c|re|v|pv)alloc(array)?$]],
  [[(posix_)?memalign$|aligned_alloc$|mmap(64)?$|(__GI_)?_*strn?dup$]],
  [[operator new|(std|__gnu_cxx)::_*(new_)?allocator(_traits)?<.*::allocate\(]],
  [[__rust_(re)?alloc|__rdl_|alloc::(alloc|raw_vec)::]],
  [[(m|c|re)alloc_hook$|(posix_memalign|aligned_alloc)_hook$]], -- async-profiler's
  [[runtime\.(mallocgc|newobject|makeslice|growslice)]],
}, "|"))

--- What live memory is measured in. A JDK before 21 records objects without their sizes.
---@param trace profsh.Trace
---@return "live_bytes"|"live_count"|nil
local function live_metric(trace)
  for _, metric in ipairs({ "live_bytes", "live_count" }) do
    if trace:has(metric) and profsh.if_applicable(trace.total, trace:metric(metric)) then
      return metric
    end
  end
end

--- Bytes and blocks, charged to the first caller outside the allocator.
---@param trace profsh.Trace
---@param which "alloc"|"live"
---@return profsh.Costs
function memory.of(trace, which)
  local allocator = trace:frames(ALLOCATOR_MODULES, ALLOCATOR_NAMES)
  local outside = #allocator > 0 and trace:hide(allocator) or trace
  if which == "live" and live_metric(trace) == "live_count" then
    return costs.of(outside, "live_count")
  end
  return costs.of(outside, which .. "_bytes", which .. "_count")
end

--- What was not freed. Blocks that may only have been moved by a realloc come second, if any.
---@param trace profsh.Trace
---@return profsh.Costs leaked, profsh.Costs? maybe_moved
function memory.not_freed(trace)
  local live = trace:metric(live_metric(trace) or "live_bytes")
  local doubtful = live:has("maybe_moved") and live:where("maybe_moved == 1")
  if not doubtful or doubtful:total() == 0 then
    return memory.of(trace, "live"), nil
  end
  return memory.of(live:where("maybe_moved ~= 1"), "live"), memory.of(doubtful, "live")
end

---@param trace profsh.Trace
---@param has_allocations? boolean false if it records only what is live
function memory.show(trace, has_allocations)
  if has_allocations ~= false then
    show(memory.of(trace, "alloc"):by_caller(), "Allocations", { limit = 5 })
  end
  if live_metric(trace) then
    local leaked, maybe_moved = memory.not_freed(trace)
    show(leaked:by_caller(), "Not freed", { limit = 5 })
    if maybe_moved then
      show(maybe_moved:by_caller(), "Not freed, or only moved by realloc", { limit = 5 })
    end
  end
end

return memory
