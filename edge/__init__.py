"""trusscan: measures the growing truss of every tomato plant along a greenhouse row."""

import os

# ONNX Runtime reports to its maker unless this is set before it loads, and a robot must send nothing unasked.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
