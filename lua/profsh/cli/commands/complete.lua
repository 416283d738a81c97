-- profsh --complete WORD...: serves the shells' completion. The last word is the one being typed.
-- Prints a candidate on each line, and last ":files" if file names suit too. It opens no trace.
local candidates = require("profsh.cli.candidates")
local files = require("profsh.files")

---@param words string[]
return function(words)
  local current, lines = table.remove(words) or "", {}
  local is_known, list, wants_files = pcall(candidates.after, words, current)
  for _, word in ipairs(is_known and candidates.starting(list, current) or {}) do
    -- A project chooses its scripts' names, and a shell would expand anything but plain words.
    if word:find("^[%w_.:+-]+$") then
      table.insert(lines, word .. "\n")
    end
  end
  files.write("-", table.concat(lines) .. ((wants_files or not is_known) and ":files\n" or ""))
end
