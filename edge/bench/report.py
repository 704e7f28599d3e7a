"""The file that `trusscan doctor --report` writes."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from edge.bench.hardware import HardwareTrials
from edge.bench.results import describe_machine
from edge.config import Config
from edge.errors import UsageError
from edge.service import clock
from edge.service.doctor import Check, Trial, examine

REPORT_FORMAT = 1


def examine_into(path: Path, config: Config, usual: dict[str, Trial]) -> Iterator[Check]:
    """It is saved after each check, so that if a driver kills the process, the first of `not_done` was to blame."""
    hardware = HardwareTrials()
    trials = usual | hardware.trials
    report: dict[str, Any] = {"format": REPORT_FORMAT, "time": clock.now().isoformat(timespec="seconds")}
    report |= describe_machine() | {"checks": [], "not_done": list(trials), "benchmark": None}
    try:
        with path.open("x") as file:
            json.dump(report, file)
    except OSError as error:
        raise UsageError(f"--report must name a new file, but {path} cannot be made: {error.strerror}.") from None
    for check in examine(config, trials):
        report["checks"].append(asdict(check))
        report["not_done"].remove(check.name)
        report["benchmark"] = hardware.benchmark and asdict(hardware.benchmark)
        path.write_text(json.dumps(report, indent=2) + "\n")
        yield check
