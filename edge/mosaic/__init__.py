"""Registers frames on the near plants and lays them into the row mosaic."""
