"""Load, temperature, power and throttling from jetson-stats. Scanning never depends on them."""

import logging
import re
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from edge.publish.messages import Board

log = logging.getLogger(__name__)

RETRY_S = 60.0
THERMAL = Path("/sys/class/thermal")


def read_board(jetson: Any) -> Board:
    """From an open jtop client."""
    sensors = [sensor for sensor in jetson.temperature.values() if sensor.get("online")]
    power_mw = jetson.power.get("tot", {}).get("power")
    return Board(
        cpu_percent=round(100 - jetson.cpu["total"]["idle"], 1),
        gpu_percent=max((gpu["status"]["load"] for gpu in jetson.gpu.values()), default=None),
        temperature_c=max((sensor["temp"] for sensor in sensors), default=None),
        power_w=None if power_mw is None else power_mw / 1000,
        throttled=_throttled(),
    )


def _throttled() -> bool | None:
    """jtop's client does not say, so ask the kernel's cooling devices that hold a clock down, as a fan does not."""
    states = [
        int((device / "cur_state").read_text())
        for device in THERMAL.glob("cooling_device*")
        if re.search("freq|throttle", (device / "type").read_text())
    ]
    return any(states) if states else None


class BoardWatch:
    """`latest` is None while there are no statistics, and `note` says why."""

    def __init__(self) -> None:
        self.latest: Board | None = None
        self.note = ""

    def run(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            for board in self.readings():
                self.latest = board
                if stopping.is_set():
                    return
            stopping.wait(RETRY_S)

    def readings(self) -> Iterator[Board]:
        """One a second, for as long as jetson-stats answers."""
        try:
            from jtop import jtop

            with jtop() as jetson:
                while jetson.ok():
                    self.note = ""
                    yield read_board(jetson)
            self._without("jetson-stats has stopped answering")
        except ImportError:
            self.note = "jetson-stats is not installed"
        except Exception as error:  # JtopException, or whatever another version's data raises
            self._without(f"jetson-stats failed: {' '.join(str(error).split())}")

    def _without(self, note: str) -> None:
        if note != self.note:
            log.warning("Scanning goes on without board statistics; %s", note)
        self.latest, self.note = None, note
