"""The command line, the loop and everything that is drawn."""
