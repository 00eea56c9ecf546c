"""Deciding whether a retrained model should replace the live one."""
