"""The query API: `Atlas`, `Selection`, and what they compute from a build and the user's work."""
