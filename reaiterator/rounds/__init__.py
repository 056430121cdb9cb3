"""Rounds: from the file, through a backend, into the history and back to the file."""
