"""`python -m edge.demo.pack SIMULATED`: makes the bundled drive from a folder that `trusscan simulate` wrote."""

import shutil
from pathlib import Path
from typing import Annotated

import typer
from PIL import Image

from edge.cli import new_app, run
from edge.demo import DRIVE
from edge.errors import TrusscanError

MOST_BYTES = 8_000_000  # every clone and wheel carries it
KEPT = ("camera.json", "odometry.csv", "truth.json")

app = new_app()


@app.command()
def pack(simulated: Path, quality: Annotated[int, typer.Option(min=1, max=100)] = 75) -> None:
    """Replace the bundled drive. Depth is left out, since it is several times the size of the colour."""
    kept = {name: (simulated / name).read_bytes() for name in KEPT}
    shutil.rmtree(DRIVE, ignore_errors=True)
    (DRIVE / "color").mkdir(parents=True)
    for name, content in kept.items():
        (DRIVE / name).write_bytes(content)
    for frame in (simulated / "color").iterdir():
        Image.open(frame).save(DRIVE / "color" / f"{frame.stem}.jpg", quality=quality, optimize=True)
    size = sum(path.stat().st_size for path in DRIVE.rglob("*"))
    typer.echo(f"{size / 1e6:.1f} MB in {DRIVE}")
    if size > MOST_BYTES:
        raise TrusscanError(f"That is more than {MOST_BYTES / 1e6:g} MB. Lower --quality, or simulate fewer frames.")


if __name__ == "__main__":
    run(app, name="python -m edge.demo.pack")
