"""`trusscan demo`: a bundled drive, played through the real service, broker link and dashboard."""

from pathlib import Path

DRIVE = Path(__file__).parent / "drive"
