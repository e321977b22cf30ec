"""Making an atlas: from input files to published stages."""
