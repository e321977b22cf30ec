"""The start of a build: from input files to the prepared spectra of the stars that are kept."""
