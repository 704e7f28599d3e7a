"""`python -m edge` is `trusscan`."""

from edge.cli import main

main()
