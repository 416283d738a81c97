-- Finds and reads source files.
local source_files = {}

local LARGEST_SOURCE = 64 << 20

--- The frame's source file. A JVM's profiler may record a line without one, and Java names the
--- file after the outermost class.
---@param frame profsh.Frame
---@return string?
function source_files.path_of(frame)
  local has_descriptor = frame.signature and frame.signature:find("^%(.*%)[%u%[]")
  if not frame.file and frame.class and has_descriptor then
    return frame.class:gsub("%$.*", ""):gsub("%.", "/") .. ".java"
  end
  return frame.file
end

--- Searches each folder for ever shorter suffixes of the path, and finally tries the path itself.
---@param path string
---@param folders string[]
---@return string?
function source_files.find(path, folders)
  for _, folder in ipairs(folders) do
    local ending = path
    while ending do
      if profsh.is_file(folder .. "/" .. ending) then
        return folder .. "/" .. ending
      end
      ending = ending:match("/(.*)")
    end
  end
  return profsh.is_file(path) and path or nil
end

--- One row for each line of the file; none if it cannot be read.
---@param path string?
---@return table[] rows with `line` and `source`
function source_files.rows(path)
  local file <close> = path and io.open(path, "rb") or nil
  local text, rows = file and file:read(LARGEST_SOURCE) or "", {}
  for line in (text:gsub("^\239\187\191", ""):gsub("[^\n]$", "%0\n")):gmatch("(.-)\r?\n") do
    rows[#rows + 1] = { line = #rows + 1, source = line }
  end
  return rows
end

return source_files
