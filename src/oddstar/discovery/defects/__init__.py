"""Faults of the instrument and its pipeline, and how they are told from astrophysics."""
