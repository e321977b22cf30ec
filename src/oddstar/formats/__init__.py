"""Reading spectra: one reader for each kind of file."""
