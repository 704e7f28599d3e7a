"""Settings of the fruit detector."""

from pathlib import Path

from pydantic import Field

from edge.config.section import Section


class FruitSettings(Section):
    """The command `fruit`, and the fruit task of a pass."""

    model: Path | None = Field(
        None, description="A folder that `trusscan train --fruit` wrote; else the shipped tomato and apple detector."
    )
    min_confidence: float = Field(
        0.15, ge=0.01, le=1, description="`trusscan fruit` lists no box that it is less sure of."
    )
    row_depth_m: float = Field(
        0.22, ge=0.05, le=2, description="In a pass, fruit farther than this behind the stems is the next row's."
    )
