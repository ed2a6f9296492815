"""The structured solvers of one node's problem, on plain arrays."""
