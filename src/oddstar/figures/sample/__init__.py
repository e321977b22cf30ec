"""The report of a sample of stars."""
