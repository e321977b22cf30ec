"""Velocities, by cross-correlation with templates that the survey's own stars give."""
