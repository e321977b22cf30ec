"""Each survey's own files."""
