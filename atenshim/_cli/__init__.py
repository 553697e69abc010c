"""The `atenshim` command: run, check, and the import redirect."""
