"""Draws from the posterior: of the weights on one graph, or of graphs and weights together."""
