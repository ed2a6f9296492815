"""Directed networks and inputs, by sampling the hidden paths on a grid of times."""
