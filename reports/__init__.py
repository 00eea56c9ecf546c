"""HTML pages and charts, made from plain results."""
