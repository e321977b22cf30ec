"""What an atlas's last build means for the next: its settings, its stars, and what changes."""
