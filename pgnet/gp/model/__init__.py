"""The statement of a model, and each of its parts once: priors, parameters, inputs, baseline."""
