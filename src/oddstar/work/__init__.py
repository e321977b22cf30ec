"""What the user makes: groups, labels and measurements, which outlive every rebuild."""
