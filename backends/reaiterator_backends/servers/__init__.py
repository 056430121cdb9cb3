"""Backends that speak HTTP."""
