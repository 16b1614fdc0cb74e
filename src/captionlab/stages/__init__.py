"""One module a rule. Each reads its job's inputs, does the work and writes the outputs."""
