"""What each robot last said. It is kept in memory, since the broker repeats it after a restart."""

import threading
import time
from dataclasses import dataclass, field
from typing import Any

from natsort import natsorted

from edge.publish import messages as m

STALE_S = 5.0  # statistics come every second, and pictures more often
MOST_ROBOTS = 256


@dataclass
class Robot:
    online: bool | None = None  # None: it has no service, as with `trusscan scan --broker`
    state: m.StateMessage | None = None
    stats: m.StatsMessage | None = None
    preview: m.PreviewMessage | None = None
    keepsake: m.PreviewMessage | None = None  # the latest with a plant in its middle
    stats_s: float = field(default_factory=time.monotonic)
    preview_s: float = field(default_factory=time.monotonic)

    def view(self) -> dict[str, Any]:
        """Ages come from this machine's steady clock, since a robot's own clock may be wrong."""
        now_s, preview = time.monotonic(), self.preview
        silent_s = now_s - self.stats_s
        return {
            "online": self.online,
            "state": self.state and self.state.model_dump(mode="json"),
            "stats": self.stats.model_dump() if self.stats and silent_s < STALE_S else None,
            "silent_s": round(silent_s) if self.online and silent_s >= STALE_S else None,
            "preview": preview and preview.model_dump(include={"pass_id", "frame", "position_m"}),
            "streaming": preview is not None and now_s - self.preview_s < STALE_S,
        }


class Fleet:
    """For any thread."""

    def __init__(self) -> None:
        self._robots: dict[str, Robot] = {}
        self._lock = threading.Lock()

    def get(self, name: str) -> Robot | None:
        return self._robots.get(name)

    def views(self) -> list[dict[str, Any]]:
        with self._lock:
            return [{"name": name} | self._robots[name].view() for name in natsorted(self._robots)]

    def hear(self, name: str, news: m.Message | bool) -> None:
        """`news` is a message, or whether the robot is online."""
        with self._lock:
            if name not in self._robots and len(self._robots) >= MOST_ROBOTS:
                return
            robot = self._robots.setdefault(name, Robot())
            match news:
                case bool():
                    robot.online, robot.stats, robot.stats_s = news, None, time.monotonic()
                case m.StateMessage():
                    robot.state = news
                    if news.current_pass is None:  # a pass's very last picture is of the empty end of the row
                        robot.preview, robot.keepsake = robot.keepsake or robot.preview, None
                case m.StatsMessage():
                    robot.stats, robot.stats_s = news, time.monotonic()
                case m.PreviewMessage():
                    robot.preview, robot.preview_s = news, time.monotonic()
                    width = news.mask.size[1]
                    if any(width < 4 * x < 3 * width for x, _ in news.tips_xy):
                        robot.keepsake = news

    def forget(self, name: str) -> None:
        with self._lock:
            self._robots.pop(name, None)
