"""The net of a melon: finding the fruit, and its islands of skin."""
