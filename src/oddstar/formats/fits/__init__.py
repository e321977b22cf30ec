"""Spectra in FITS files of no known survey."""
