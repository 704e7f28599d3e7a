import json
from types import SimpleNamespace

import pytest


@pytest.fixture(scope="session")
def bed(tmp_path_factory):
    """A short rendered drive above four lettuces, the last from the plant library."""
    pytest.importorskip("moderngl")
    from edge.training.simulator.bed import render_bed
    from edge.training.simulator.drive import Drive

    path = tmp_path_factory.mktemp("bed")
    render_bed(Drive(21, 4, 0.09, 0.95, (640, 400), 460), "raft", 0.3, 8, path)
    return SimpleNamespace(path=path, plants=json.loads((path / "truth.json").read_text())["plants"])
