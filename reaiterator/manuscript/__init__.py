"""The file format: text in, text out, no I/O."""
