"""The two convex relaxations: their problems, the choice of penalties, and a whole run."""
