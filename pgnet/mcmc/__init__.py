"""One run loop and one verdict on convergence, for all samplers of both models."""
