"""Fitting the forecast."""
