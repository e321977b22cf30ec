"""Growing one tree with exact splits, from rows that are indexed once for the whole forest."""
