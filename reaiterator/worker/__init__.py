"""The engine runs in a process of its own, which keeps its logging and its crashes from ours."""
