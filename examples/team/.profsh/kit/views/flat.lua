--- Only the innermost frame of each stack.
return function(view)
  return view:depth(1)
end
