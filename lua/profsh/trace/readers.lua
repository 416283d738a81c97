-- Runs readers that are written in Lua. The core's loader chooses one for each file, by the
-- patterns in its header, and calls back here with the file decompressed and decoded.
local arguments = require("profsh.arguments")
local builders = require("profsh.trace.builder")
local core = require("profsh.core")

local readers = {}

local BLOCK_SIZE = 256 << 10

--- Iterates over the input in blocks that end at the end of a line, or of the input.
local function blocks_of_lines(handle)
  local offset = 0
  return function()
    local size = BLOCK_SIZE
    while true do
      local block = core.input_bytes(handle, offset, size)
      local stop = #block < size and #block + 1 or block:match("^.*\n()")
      if stop then
        offset = offset + stop - 1
        return stop > 1 and block:sub(1, stop - 1) or nil
      end
      size = 2 * size
    end
  end
end

local function lines_of(handle)
  local next_block, block, position, number = blocks_of_lines(handle), "", 1, 0
  return function()
    if position > #block then
      block, position = next_block() or "", 1
      if block == "" then
        return nil
      end
    end
    local first, newline = position, block:find("\n", position, true)
    local last = (newline or #block + 1) - 1
    position, number = last + 2, number + 1
    if last >= first and block:byte(last) == 13 then
      last = last - 1
    end
    return block:sub(first, last), number, newline ~= nil
  end
end

--- The second argument of a reader. It is a plain table, so a sandboxed reader can reach nothing
--- through it.
---@return profsh.Input
local function new_input(handle, size)
  return {
    size = size,
    read = function(_, offset, count)
      offset = offset and arguments.whole(offset, 0, "an offset") or 0
      return core.input_bytes(handle, offset, count and arguments.whole(count, 0, "a size") or size)
    end,
    lines = function()
      return lines_of(handle)
    end,
  }
end

--- Calls a reader, and returns its trace.
---@param reader function
---@param format string
---@param file {path: string, input?: profsh.Input, damage?: string}
---@return profsh.Trace
function readers.call(reader, format, file)
  local _ <close> = builders.reading(file.path, format, file.damage)
  local trace = reader(file.path, file.input)
  if core.type_name(trace) ~= "profsh.Trace" then
    arguments.fail("the reader %s must return a trace, from a builder's finish()", format)
  end
  return trace
end

--- Reads an input for the loader, into a trace that nothing else refers to.
---@param reader function
---@param format string
---@param handle any
---@param path string
---@param size integer
---@param damage? string why a compressed stream ended early
---@return profsh.Trace
function readers.read(reader, format, handle, path, size, damage)
  local _ <close> = handle
  local file = { path = path, input = new_input(handle, size), damage = damage }
  local ok, trace = pcall(readers.call, reader, format, file)
  if not ok then
    error((damage and damage .. ": " or "") .. tostring(trace), 0)
  end
  return core.merge({ trace })
end

return readers
