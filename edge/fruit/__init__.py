"""Finds fruit in pictures, sizes it, and counts it in a pass."""
