"""Settings of a pass: how the camera is mounted, and what is measured."""

from pydantic import Field

from edge.config.section import Section


class MountSettings(Section):
    """How the camera sits on the robot."""

    height_m: float | None = Field(
        None,
        gt=0,
        le=10,
        description="The lens's height above the floor; without it, tip heights are above the camera.",
    )
    tilt_deg: float = Field(0, ge=-45, le=45, description="How far the camera looks up; negative when it looks down.")
    roll_deg: float = Field(
        0, ge=-15, le=15, description="How far the camera is turned clockwise, seen from behind it."
    )
    distance_m: float | None = Field(
        None, ge=0.2, le=2.5, description="From the camera's path to the stems; the scale without depth or odometry."
    )
    fov_deg: float | None = Field(
        None, ge=20, le=120, description="The view's angle across the upright picture, for sources that give no lens."
    )


class MeasureSettings(Section):
    """What is measured on each plant."""

    diameter_below_tip_mm: float = Field(
        150, ge=30, le=400, description="How far along the stem, from the tip, its diameter is taken."
    )
    max_distance_m: float = Field(
        1.25, ge=0.3, le=2.5, description="A head farther from the camera's path is in another row, and is left out."
    )
