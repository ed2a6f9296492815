"""Ways to compute a model. Each takes a `Model` and returns `Draws`."""
