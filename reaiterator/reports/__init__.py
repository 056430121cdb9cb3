"""One self-contained file about a run, a score or a comparison, to send to someone."""
