"""The Kalman likelihood in PyMC: an Op, a distribution, and a ready-made model."""
