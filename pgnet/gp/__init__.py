"""One fixed network behind continuous trajectories."""
