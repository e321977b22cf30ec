"""Every feature, through the command, Python and the portal."""
