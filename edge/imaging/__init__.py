"""Morphology and blending: CUDA kernels and their OpenCV twins."""
