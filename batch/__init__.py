"""Q-matrix learning, fitting, evaluation, drift and simulation."""
