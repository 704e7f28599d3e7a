"""The clock of a camera or a robot, seen from here."""

import time
from collections import deque


class ForeignClock:
    """Places another device's time stamps on time.monotonic(), whatever its clock or ours does.

    Stamps that agree with our wall clock are believed. Otherwise the quickest recent arrival counts as instant.
    """

    AGREEMENT_S = 0.5
    WINDOW = 200

    def __init__(self) -> None:
        self._delays_s: deque[float] = deque(maxlen=self.WINDOW)
        self._latest_s = -float("inf")

    def steady(self, stamp_s: float) -> float:
        """Call it as the stamp arrives."""
        now_s = time.monotonic()
        if stamp_s < self._latest_s - self.AGREEMENT_S:  # that clock was set back, or wrapped round
            self._delays_s.clear()
        self._latest_s = stamp_s
        self._delays_s.append(now_s - stamp_s)
        quickest_s, agreed_s = min(self._delays_s), now_s - time.time()
        return stamp_s + (agreed_s if 0 <= quickest_s - agreed_s <= self.AGREEMENT_S else quickest_s)
