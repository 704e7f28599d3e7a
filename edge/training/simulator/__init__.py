"""Grows tomato rows and renders them with exact truth. Metres; x along the row, y into it, z up."""
