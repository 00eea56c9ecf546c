"""Readers of logs and Q-matrices as platforms and people save them."""
