"""The generators and the critics."""
