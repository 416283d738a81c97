-- Copies of `diff` and `graph` that 0.1's `profsh new --from` made require this module.
return profsh.function_key
