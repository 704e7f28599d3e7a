"""Settings of the dashboard."""

from pathlib import Path

from pydantic import Field

from edge.config.section import Section


class DashboardSettings(Section):
    """`trusscan dashboard`."""

    host: str = Field("127.0.0.1", min_length=1, description="The address to listen on; loopback needs no password.")
    port: int = Field(8080, ge=0, le=65535, description="The page's port; 0 takes any free one.")
    password_file: Path | None = Field(None, description="A file that holds the page's password.")
    state_dir: Path | None = Field(None, description="For the store; the user's state folder if unset.")
    max_store_gb: float = Field(50, gt=0, description="Past this size the oldest pictures go; measurements never do.")
