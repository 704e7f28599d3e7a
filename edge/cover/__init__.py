"""Plants seen from above: cover, size and weight."""
