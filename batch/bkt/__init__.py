"""Fitting BKT: our own EM, and pyBKT as an alternative."""
