"""Drift between periods."""
