"""What the user left open, settled by evidence from quick fits."""
