"""Score graphs at their maximum-likelihood fits, and look for the best."""
