"""The workers' HTTP API."""
