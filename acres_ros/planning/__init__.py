"""Which field, entry and direction comes when."""
