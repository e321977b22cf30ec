"""What the scores find in real and simulated surveys, beside other methods."""
