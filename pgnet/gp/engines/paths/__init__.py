"""The path sampler: a directed network's graph, drawn with its hidden paths on a grid of times."""
