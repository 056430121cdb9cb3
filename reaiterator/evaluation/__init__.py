"""Evidence about prompts and models: cases with expectations, and scores on a text."""
