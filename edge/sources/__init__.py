"""Cameras, recordings, videos and image files, all as frames."""
