-- Implements trace:picture, which types/trace.lua documents. A picture only records what to draw:
-- present/pictures.lua chooses its content and a renderer draws it, once it is shown.
local arguments = require("profsh.arguments")
local hooks = require("profsh.trace.hooks")

local picture = {}

---@class profsh.PictureSpec
---@field name string
---@field trace profsh.Trace
---@field options {bottom_up?: boolean, limit?: integer}

local NAMES = { "explorer", "flame", "functions", "memory", "timeline" }

--- Kept outside the pictures, so that sandboxed code cannot change a spec.
---@type table<profsh.Picture, profsh.PictureSpec>
local specs = setmetatable({}, { __mode = "k" })

local last_svg

local methods = {}
local METATABLE = { __name = "profsh.Picture", __index = methods }

function methods:svg(title)
  local spec = specs[self] or arguments.fail("svg is called with a colon: picture:svg()")
  if spec.name ~= "flame" then
    arguments.fail("only a flame graph can be written as SVG")
  end
  last_svg = hooks.flame_svg(spec, title)
  return last_svg
end

--- Whether this is the SVG that profsh drew last, whose markup is safe whoever prints it.
---@param text string
---@return boolean
function picture.is_last_svg(text)
  return text == last_svg
end

--- The methods that this module adds to a trace.
picture.methods = {}

function picture.methods:picture(name, options)
  arguments.one_of(name, NAMES, "there is no picture")
  local has_graph = name == "flame" or name == "explorer"
  options = arguments.options(options, has_graph and { "bottom_up", "limit" } or {}, name)
  local made = setmetatable({}, METATABLE)
  specs[made] = {
    name = name,
    trace = self,
    options = {
      bottom_up = options.bottom_up,
      limit = options.limit and arguments.whole(options.limit, 0, "limit"),
    },
  }
  return made
end

--- Returns nil if the value is not a picture.
---@param value any
---@return profsh.PictureSpec?
function picture.spec_of(value)
  return specs[value]
end

return picture
