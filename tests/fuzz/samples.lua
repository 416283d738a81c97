-- The small inputs of every format, and the options that name their functions.
local paths, options = {}, { jobs = 1, symbols = {} }

for _, format in ipairs(dofile("tests/formats.lua")) do
  table.move(format.samples, 1, #format.samples, #paths + 1, paths)
  if format.symbols then
    table.insert(options.symbols, format.symbols)
  end
end

return { paths = paths, options = options }
