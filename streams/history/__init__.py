"""The history changelog: the only lasting copy of what students have submitted."""
