"""The atlas folder on disk: its manifest, stages and arrays."""
