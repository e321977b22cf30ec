"""Stacks, measurements and comparisons."""
