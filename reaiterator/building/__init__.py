"""Builds llama.cpp for this machine. Standard library only, since `make` runs it first."""
