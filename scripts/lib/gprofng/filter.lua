-- Translates gprofng's filter language into profsh's expressions.
--
-- In that language every value is an integer. Operators of one level have equal precedence and
-- group from the left. A term here is {number = text} or {test = text}, {functions = list of
-- matchers}, {stack = "has" or "leaf"}, or a list of terms.
local selection = require("profsh.scripts.gprofng.selection")

local filter = {}

--- The binary operators with their translations, from the lowest precedence to the highest.
local LEVELS = {
  { ["&&"] = "and", ["||"] = "or", ["&"] = "&", ["|"] = "|", ["^"] = "~" },
  { ["=="] = "==", ["!="] = "~=", ["<"] = "<", ["<="] = "<=", [">"] = ">", [">="] = ">=" },
  {
    ["<<"] = "<<",
    [">>"] = ">>",
    ["+"] = "+",
    ["-"] = "-",
    ["*"] = "*",
    ["/"] = "//",
    ["%"] = "%",
  },
}
local STACKS = { STACK = "has", USTACK = "has", XSTACK = "has", MSTACK = "has", LEAF = "leaf" }
local CONSTANTS = { TRUE = "1", FALSE = "0", SAMPLE_MAP = "(section + 1)" }
local FIELDS = {
  TSTAMP_LO = "time",
  LWPID = "tid",
  CPUID = "core",
  PID = "pid",
  EVT_TIME = "duration",
  HSIZE = "size",
  HVADDR = "address",
  HLEAKED = "live_bytes",
  IOFD = "fd",
  IONBYTE = "size",
  IOHEAPBYTES = "size",
  NTICK = "samples",
}

---@return any nothing: it does not return
local function fail(problem)
  return profsh.usage("in the filter: " .. problem)
end

local function tokens_of(text)
  local tokens, at = {}, text:find("%S")
  while at do
    local token = text:match('^"[^"]*"', at) or text:match("^[%w_]+", at)
    token = token
      or text:match("^[=!<>]=", at)
      or text:match("^([&|<>])%1", at) and text:sub(at, at + 1)
    tokens[#tokens + 1] = token or text:sub(at, at)
    at = text:find("%S", at + #tokens[#tokens])
  end
  return tokens
end

local function as_number(term)
  if term.number then
    return term.number
  elseif term.test then
    return ("(%s and 1 or 0)"):format(term.test)
  end
  return fail("a number is expected")
end

local function as_test(term)
  return term.test or ("((%s or 0) ~= 0)"):format(as_number(term))
end

--- An expression that is number_of(process) for each process's events.
local function by_process(state, number_of)
  local choices = {}
  for index, process in ipairs(selection.processes(state)) do
    choices[index] = ("%s and %s or "):format(process.test, number_of(process))
  end
  return "(" .. table.concat(choices) .. "0)"
end

local function thread_number(process)
  local choices = {}
  for number, tid in ipairs(process.threads) do
    choices[number] = ("tid == %d and %d or "):format(tid, number)
  end
  return "(" .. table.concat(choices) .. "0)"
end

local function process_number(process)
  return process.number
end

--- Dividing by 1 ns or 1 B drops the unit. A field that these events lack is 0, as in the original.
local function field_value(view, field)
  local unit = view:info({ events = false }).units[field]
  if not unit then
    return "0"
  end
  local suffixes = { ns = "ns", bytes = "B" }
  return ("(%s // 1%s)"):format(field, suffixes[unit] or "")
end

local function property(parser, name)
  local view = parser.view
  if name == "THRID" or name == "EXPID" or name == "EXPID_CMP" then
    return by_process(parser.state, name == "THRID" and thread_number or process_number)
  elseif name == "TSTAMP" or name == "TSTAMP_HI" then
    return ("(%s + %s)"):format(field_value(view, "time"), field_value(view, "duration"))
  end
  return CONSTANTS[name] or field_value(view, FIELDS[name] or fail(name .. " is not supported"))
end

local Parser = {}
Parser.__index = Parser

function Parser:accept(word)
  local is_there = (self.tokens[self.at] or ""):upper() == word
  if is_there then
    self.at = self.at + 1
  end
  return is_there
end

function Parser:expect(word)
  if not self:accept(word) then
    fail(("expected '%s' at '%s'"):format(word, self.tokens[self.at] or "the end"))
  end
end

function Parser:operand()
  local token = self.tokens[self.at] or fail("it ends too soon")
  local name = token:upper()
  self.at = self.at + 1
  if token == "(" then
    local inner = self:membership()
    self:expect(")")
    return inner
  elseif token == "!" then
    return { test = ("(not %s)"):format(as_test(self:operand())) }
  elseif token == "-" or token == "~" then
    return { number = ("(%s%s)"):format(token, as_number(self:operand())) }
  elseif token:find("^%d") then
    local value = token:find("^0%d") and tonumber(token, 8) or math.tointeger(tonumber(token))
    return { number = ("0x%x"):format(value or fail(token .. " is no number")) }
  elseif name == "FNAME" then
    self:expect("(")
    local pattern = (self.tokens[self.at] or ""):match('^"(.*)"$') or fail("FNAME takes a string")
    self.at = self.at + 1
    self:expect(")")
    return { functions = ("/^(?:%s)$/"):format(pattern) }
  end
  return STACKS[name] and { stack = STACKS[name] } or { number = property(self, name) }
end

function Parser:binary(level)
  if not LEVELS[level] then
    return self:operand()
  end
  local left = self:binary(level + 1)
  while LEVELS[level][self.tokens[self.at]] do
    local operator = LEVELS[level][self.tokens[self.at]]
    self.at = self.at + 1
    local is_logical = operator == "and" or operator == "or"
    local convert = is_logical and as_test or as_number
    local text = ("(%s %s %s)"):format(convert(left), operator, convert(self:binary(level + 1)))
    left = { [(is_logical or level == 2) and "test" or "number"] = text }
  end
  return left
end

function Parser:choice()
  local condition = self:binary(1)
  if not self:accept("?") then
    return condition
  end
  local chosen = as_number(self:choice())
  self:expect(":")
  return {
    number = ("(%s and %s or %s)"):format(as_test(condition), chosen, as_number(self:choice())),
  }
end

function Parser:list()
  local terms = { self:choice() }
  while self:accept(",") do
    table.insert(terms, self:choice())
  end
  return #terms > 1 and terms or terms[1]
end

--- Returns the quoted matchers of FNAME terms. With `each`, returns a separate matcher for every
--- function that they match.
function Parser:matchers(terms, each)
  local matchers = {}
  for _, term in ipairs(terms[1] and terms or { terms }) do
    local pattern = term.functions or fail('a stack can be compared only with FNAME("...")')
    local frames = each and self.view:frames(pattern) or {}
    for _, frame in ipairs(#frames > 0 and frames or { pattern }) do
      local matcher = ("%q"):format(frame == pattern and pattern or "name=" .. frame.name)
      if not matchers[matcher] then
        table.insert(matchers, matcher)
      end
      matchers[matcher] = each
    end
  end
  return matchers
end

local function numbers_in(left, right, joint)
  local tests = {}
  for index, term in ipairs(left[1] and left or { left }) do
    local equalities = {}
    for position, other in ipairs(right[1] and right or { right }) do
      equalities[position] = as_number(term) .. " == " .. as_number(other)
    end
    tests[index] = "(" .. table.concat(equalities, " or ") .. ")"
  end
  return "(" .. table.concat(tests, joint) .. ")"
end

function Parser:membership()
  local left = self:list()
  local mode = self:accept("SOME") and "some" or self:accept("ORDERED") and "ordered"
  if mode then
    self:expect("IN")
  elseif not self:accept("IN") then
    return left
  end
  local right = self:list()
  local stack, names = right.stack or left.stack, right.stack and left or right
  if not stack then
    return { test = numbers_in(left, right, mode == "some" and " or " or " and ") }
  elseif mode == "ordered" and stack == "has" then
    return { test = ("chain(%s)"):format(table.concat(self:matchers(names), ", ")) }
  elseif mode == "some" or stack == "leaf" then
    return { test = ("%s(%s)"):format(stack, table.concat(self:matchers(names), ", ")) }
  end
  return { test = ("(has(%s))"):format(table.concat(self:matchers(names, true), ") and has(")) }
end

--- Returns a profsh expression. `wanted` is "test" for a filter, or "number" for the key of an
--- index object.
---@param state gprofng.State
---@param view profsh.Trace
---@param text string
---@param wanted "test"|"number"
---@return string
function filter.translate(state, view, text, wanted)
  local parser =
    setmetatable({ state = state, view = view, tokens = tokens_of(text), at = 1 }, Parser)
  local term = parser:membership()
  if parser.tokens[parser.at] then
    fail(("unexpected '%s'"):format(parser.tokens[parser.at]))
  end
  if wanted == "test" then
    return as_test(term)
  end
  return as_number(term)
end

return filter
