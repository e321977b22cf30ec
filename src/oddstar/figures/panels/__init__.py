"""What one panel of a figure can show, for the reports and for saving from the portal."""
