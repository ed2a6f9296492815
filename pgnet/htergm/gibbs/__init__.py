"""The full posterior by Gibbs sampling: chains, their checks, and the PyMC model."""
