"""What a blocked vehicle reports, chooses and does."""
