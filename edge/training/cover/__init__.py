"""Trains and scores the model that tells plant from background."""
