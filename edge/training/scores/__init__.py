"""Scores a way of finding the plants against a labelled set. Nothing here needs torch."""
