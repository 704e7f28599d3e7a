"""Fixtures for every test."""

import os
from dataclasses import dataclass

import pytest


@pytest.fixture(autouse=True)
def _no_outside_settings(monkeypatch):
    for variable in [name for name in os.environ if name.startswith("TRUSSCAN_")]:
        monkeypatch.delenv(variable)


@dataclass(frozen=True)
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def trusscan(capsys):
    """Runs the command in this process: `trusscan("segment", path, "--out", out).status`."""
    from edge.cli import main

    def run(*args):
        with pytest.raises(SystemExit) as stop:
            main([str(arg) for arg in args])
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return run
