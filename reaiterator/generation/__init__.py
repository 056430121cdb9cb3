"""What a round asks of a model, and what a backend promises. No engine is named here."""
