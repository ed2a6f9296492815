"""The compiled sampler, on plain arrays in standard units."""
