-- The method of a trace that gives a picture. It is documented in types/trace.lua.
--
-- A picture is drawn only once it is shown, by the module profsh.pictures.NAME: a profsh.Painter.
local arguments = require("profsh.arguments")

local picture = {}

---@class profsh.PictureSpec
---@field painter profsh.Painter
---@field trace profsh.Trace
---@field options {bottom_up?: boolean, limit?: integer}

---@class profsh.Painter
---@field html fun(spec: profsh.PictureSpec): string
---@field plain fun(spec: profsh.PictureSpec): any what formats that cannot draw it show instead
---@field terminal? fun(spec: profsh.PictureSpec, output: profsh.Output): string, string
---@field svg? fun(spec: profsh.PictureSpec, title?: string): string

local NAMES = { "flame", "functions", "memory", "timeline" }

--- Kept apart, since sandboxed code must reach no table of the library.
---@type table<profsh.Picture, profsh.PictureSpec>
local specs = setmetatable({}, { __mode = "k" })

local last_svg

local methods = {}
local METATABLE = { __name = "profsh.Picture", __index = methods }

function methods:svg(title)
  local spec = specs[self] or arguments.fail("svg is called with a colon: picture:svg()")
  if not spec.painter.svg then
    arguments.fail("only a flame graph can be written as SVG")
  end
  last_svg = spec.painter.svg(spec, title)
  return last_svg
end

--- Whether this is the SVG that profsh drew last, whose markup is safe whoever prints it.
---@param text string
---@return boolean
function picture.is_last_svg(text)
  return text == last_svg
end

--- What a trace gains.
picture.methods = {}

function picture.methods:picture(name, options)
  arguments.one_of(name, NAMES, "there is no picture")
  options = arguments.options(options, name == "flame" and { "bottom_up", "limit" } or {}, name)
  local made = setmetatable({}, METATABLE)
  specs[made] = {
    painter = require("profsh.pictures." .. name),
    trace = self,
    options = {
      bottom_up = options.bottom_up,
      limit = options.limit and arguments.whole(options.limit, 0, "limit"),
    },
  }
  return made
end

--- Nil if the value is no picture.
---@param value any
---@return profsh.PictureSpec?
function picture.spec_of(value)
  return specs[value]
end

return picture
