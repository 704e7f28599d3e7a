"""The CycleGAN, its data and its export. The only package that imports torch."""
