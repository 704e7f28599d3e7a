"""From maps and masks to heads, millimetres and one record a plant."""
