"""Engines built on transformers, and what others share of its file layout."""
