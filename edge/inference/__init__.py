"""Runs the generator: tile geometry, runners and the engine cache."""
