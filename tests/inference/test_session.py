import importlib.metadata
import platform
from contextlib import nullcontext

import pytest

from edge import machine
from edge.errors import TrusscanError
from edge.inference.model import load_model
from edge.inference.session import open_session


@pytest.mark.parametrize(
    ("online", "release", "refused"), [("0-7", "1.23.2", True), ("0-11", "1.23.2", False), ("0-7", "1.32.0", False)]
)
def test_a_power_mode_that_would_crash_onnx_runtime_is_named(tmp_path, monkeypatch, online, release, refused):
    (tmp_path / "present").write_text("0-11\n")
    (tmp_path / "online").write_text(f"{online}\n")
    monkeypatch.setattr(machine, "CPUS", tmp_path)
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    monkeypatch.setattr(importlib.metadata, "version", lambda _: release)
    with pytest.raises(TrusscanError, match="nvpmodel") if refused else nullcontext():
        assert open_session(load_model().graphs["detail"], threads=1).get_inputs()
