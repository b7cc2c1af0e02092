"""From field boundaries to map products."""
