"""Surprise: how badly a star is predicted by stars like it."""
