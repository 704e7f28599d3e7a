"""Load, temperature, power and throttling from jetson-stats. Scanning never depends on them."""

import logging
import re
import threading
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from edge.publish.messages import Board

log = logging.getLogger(__name__)

RETRY_S = 60.0
PATIENCE_S = 8.0  # jtop's client waits for ever for a service that has hung
THERMAL = Path("/sys/class/thermal")


def read_board(jetson: Any) -> Board:
    """From an open jtop client."""
    sensors = [sensor for sensor in jetson.temperature.values() if sensor.get("online")]
    loads = [gpu["status"]["load"] for gpu in jetson.gpu.values() if "load" in gpu["status"]]
    power_mw = jetson.power.get("tot", {}).get("power")
    return Board(
        cpu_percent=round(100 - jetson.cpu["total"]["idle"], 1),
        gpu_percent=max(loads, default=None),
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

    def sample(self, count: int) -> list[Board]:
        """The next readings; fewer if jetson-stats does not give them in time."""
        found: list[Board] = []
        reader = threading.Thread(target=found.extend, args=[islice(self.readings(), count)], daemon=True)
        reader.start()
        reader.join(count + PATIENCE_S)
        if reader.is_alive():
            self.note = "jetson-stats does not answer; try `sudo systemctl restart jtop`"
        return found.copy()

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
