"""Trains the fruit detector."""
