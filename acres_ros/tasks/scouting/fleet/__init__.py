"""Several scouts on one mission: their shares of the fields, their bays, and what they do when one fails."""
