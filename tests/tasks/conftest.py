"""A short drawn drive, and tasks with a known answer."""

import pytest

from tests.doubles.row import Row, some_plants
from tests.doubles.tasks import drawn_recording, stand_in


@pytest.fixture
def opened(monkeypatch):
    return stand_in(monkeypatch)


@pytest.fixture(scope="session")
def drawn(tmp_path_factory):
    """One plant in 12 frames: the folder, and the segmenter that knows them."""
    row = Row(some_plants(1))
    return drawn_recording(tmp_path_factory.mktemp("drive"), row, [0.2 + 0.1 * n for n in range(12)]), row
