#!/usr/bin/env python3
"""Builds and verifies this device's TensorRT engines: the same as `trusscan build-engines`."""

import sys

from edge.cli import main

if __name__ == "__main__":
    main(["build-engines", *sys.argv[1:]])
