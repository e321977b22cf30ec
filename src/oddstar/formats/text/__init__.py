"""Spectra in text files."""
