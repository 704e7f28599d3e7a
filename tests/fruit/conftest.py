import pytest

from edge.errors import TrusscanError


@pytest.fixture(scope="session")
def fruit_drive(tmp_path_factory):
    """Two frames of a rendered plant with fruit; the second is from straight ahead."""
    pytest.importorskip("moderngl")
    from edge.training.simulator.drive import Drive, render_drive

    out = tmp_path_factory.mktemp("fruit")
    try:
        render_drive(Drive(5, 1, 0.75, 0.6, (848, 480), 606, fruit=True), out)
    except TrusscanError as error:
        pytest.skip(str(error))
    return out
