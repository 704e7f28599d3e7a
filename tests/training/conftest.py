import pytest

from edge.errors import TrusscanError


@pytest.fixture(scope="session")
def drive(tmp_path_factory):
    """A small rendered recording of two plants."""
    pytest.importorskip("moderngl")
    from edge.training.simulator.drive import Drive, render_drive

    out = tmp_path_factory.mktemp("drive")
    try:
        render_drive(Drive(seed=3, plants=2, step_m=0.2, distance_m=0.55, size_wh=(848, 480), focal_px=606), out)
    except TrusscanError as error:
        pytest.skip(str(error))
    return out
