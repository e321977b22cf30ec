"""The portal in a browser and under load."""
