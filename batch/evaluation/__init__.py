"""Scoring models on students whom they were not fitted on."""
