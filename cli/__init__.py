"""The `mastery` command: options, progress, and the wiring of the other packages."""
