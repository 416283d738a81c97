-- Copies of `diff` that 0.1's `profsh new --from` made require this module.
return { metric = profsh.align, functions = profsh.pair_functions }
