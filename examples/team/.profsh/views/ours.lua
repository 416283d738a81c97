--- Only the shop's own functions; a library's cost goes to its caller.
return function(view)
  return view:apply("no-idle"):only("/^shop::/")
end
