"""Learning a Q-matrix from responses."""
