"""What is on disk: the manuscript, its history, and the config file."""
