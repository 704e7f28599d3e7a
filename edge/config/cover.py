"""Settings of cover and plant size."""

from pathlib import Path

from pydantic import Field

from edge.config.section import Section


class CoverSettings(Section):
    """The command `cover`, and the cover task of a pass."""

    model: Path | None = Field(
        None, description="A folder that `trusscan train --cover` wrote; else the shipped model."
    )
    weighed: Path | None = Field(None, description="A CSV of plants that you weighed. Without it there are no weights.")
    pot_height_mm: float | None = Field(
        None, ge=0, le=1000, description="Of pots that the leaves hide; 0 for tall plants that stand on the ground."
    )
    min_diameter_mm: float = Field(40, ge=5, le=500, description="A smaller plant counts as cover, but is not listed.")
    max_side_px: int = Field(
        1440,
        ge=240,
        le=9000,
        description="A picture with a longer short side is shrunk for the model, by a whole factor.",
    )
