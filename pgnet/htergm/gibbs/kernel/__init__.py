"""The compiled parts of the Gibbs sampler, on plain arrays."""
