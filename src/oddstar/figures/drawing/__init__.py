"""Frames, text and files. Matplotlib draws them, without its Axes, which cost three times as much."""
