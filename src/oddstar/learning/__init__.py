"""Learning from a few stars: what is like them, their class, and their parameters."""

REVISION = "r3"
"""Raised whenever this package gives other results, so that nothing cached is used."""
