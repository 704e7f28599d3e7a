"""Runs the demo's three parts, starts a pass, and tells the terminal what comes of it."""

import logging
import queue
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from rich.console import Console

from edge.config import Config
from edge.config.dashboard import DashboardSettings
from edge.config.runtime import RuntimeSettings
from edge.config.service import MqttSettings, ServiceSettings
from edge.dashboard.passes import pass_view
from edge.dashboard.server import Dashboard
from edge.demo import DRIVE
from edge.demo.broker import embedded_broker, free_port
from edge.errors import TrusscanError
from edge.measure.records import HeadRecord
from edge.publish.report_table import plants_table
from edge.publish.scan_files import earlier_results
from edge.service.daemon import signals_noted, wait_for
from edge.service.service import Service

ROBOT = "demo-robot"
START = {"action": "start", "greenhouse": "Demo", "row": "1", "side": "left"}
POLL_S = 0.05
ROUTINE_LOGS = ("edge.publish", "edge.service.service", "edge.service.scanner", "edge.service.live_pass")


def run_demo(config: Config, out: Path | None, once: bool) -> None:
    """Nothing outlasts it but `out`."""
    console = Console(highlight=False, markup=False)
    with ExitStack() as stack:
        _hush(stack)
        signalled = stack.enter_context(signals_noted())
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="trusscan-demo-")))
        config = _isolated(config, stack.enter_context(embedded_broker()), folder)
        dashboard = stack.enter_context(Dashboard(config))
        console.print(f"Scanning a simulated drive along a tomato row. Watch it at {dashboard.url}", soft_wrap=True)
        written: queue.SimpleQueue[Path] = queue.SimpleQueue()
        service = stack.enter_context(Service(config, DRIVE, "simulated", written.put))

        def pause() -> None:
            if signalled():
                raise TrusscanError("The demo was stopped before its pass had ended, so nothing was written.")
            if service.failed.is_set() or service.state.reason:
                raise TrusscanError(service.state.reason)
            time.sleep(POLL_S)

        found = _follow(dashboard, _start(dashboard, pause), console, pause)
        while written.empty():
            pause()
        heads = sorted(found["heads"], key=lambda head: head["position_m"] or 0)
        console.print(plants_table([HeadRecord.model_validate(head) for head in heads]))
        if out:
            _copy(written.get(), out)
            console.print(f"Report: {out / 'report.html'}", soft_wrap=True)
        if found["summary"]["ending"] == "fault":
            raise TrusscanError(" ".join(["The pass ended in a fault.", *found["summary"]["notes"]]))
        if not once:
            console.print(f"The dashboard stays at {dashboard.url} until you press Ctrl-C.", soft_wrap=True)
            wait_for(signalled)


def _hush(stack: ExitStack) -> None:
    """The robot's log of its connections and folders means nothing to a first-time user. --verbose keeps it."""
    for logger in map(logging.getLogger, ROUTINE_LOGS):
        if not logger.isEnabledFor(logging.DEBUG):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.WARNING)


def _isolated(config: Config, broker: str, folder: Path) -> Config:
    """Of the user's settings, only the model's and the port: never a real broker, store or camera mount."""
    port = config.dashboard.port
    return Config(
        **{name: getattr(config, name) for name in RuntimeSettings.model_fields},
        mqtt=MqttSettings(broker=broker, robot=ROBOT),
        service=ServiceSettings(state_dir=folder, trust_clock=True, min_free_mb=0),
        dashboard=DashboardSettings(
            state_dir=folder, port=port if "port" in config.dashboard.model_fields_set else free_port(port)
        ),
    )


def _start(dashboard: Dashboard, pause: Callable[[], None]) -> str:
    """As the page's button does."""
    subscriber = dashboard.subscriber
    assert subscriber is not None
    while not ((robot := subscriber.fleet.get(ROBOT)) and robot.online):
        pause()
    answer = subscriber.command(ROBOT, START)
    if not answer.ok or answer.pass_id is None:
        raise TrusscanError(f"The pass did not start: {answer.error}")
    return answer.pass_id


def _follow(dashboard: Dashboard, pass_id: str, console: Console, pause: Callable[[], None]) -> dict[str, Any]:
    """Names each plant as it reaches the dashboard's store, and returns the pass once it has ended."""
    told = 0
    while True:
        with dashboard.store.reading() as db:
            found = pass_view(db, pass_id)
        if found:
            for head in found["heads"][told:]:
                told += 1
                stem, flowering = _mm(head["stem_diameter_mm"], 1), _mm(head["flowering_height_mm"], 0)
                console.print(f"Plant {told}: stem {stem}, flowering height {flowering}")
            if found["summary"]:
                return found
        pause()


def _mm(value: float | None, digits: int) -> str:
    return "not measured" if value is None else f"{value:.{digits}f} mm"


def _copy(results: Path, out: Path) -> None:
    for path in earlier_results(out):
        path.unlink()
    shutil.copytree(results, out, dirs_exist_ok=True)
