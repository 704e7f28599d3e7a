"""Clocks and percentiles."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from edge.inference.device import Device

WARM_UP_RUNS = 3  # also enough to fill the GPU's ring of frames


@dataclass(frozen=True)
class Timing:
    p50_ms: float
    p95_ms: float
    p99_ms: float
    mean_ms: float
    runs: int

    @classmethod
    def of(cls, times_ms: Sequence[float]) -> "Timing":
        p50, p95, p99 = (float(value) for value in np.percentile(times_ms, (50, 95, 99)))
        return cls(p50, p95, p99, float(np.mean(times_ms)), len(times_ms))

    def divided(self, frames: int) -> "Timing":
        return Timing(
            self.p50_ms / frames, self.p95_ms / frames, self.p99_ms / frames, self.mean_ms / frames, self.runs
        )


def now_ms() -> float:
    return time.perf_counter() * 1000


def time_on_host(work: Callable[[], object], runs: int, warm_up: int = WARM_UP_RUNS) -> Timing:
    times_ms = []
    for _ in range(warm_up + runs):
        start_ms = now_ms()
        work()
        times_ms.append(now_ms() - start_ms)
    return Timing.of(times_ms[warm_up:])


def time_on_gpu(device: Device, work: Callable[[], object], runs: int) -> Timing:
    """Between two events on the stream, so the gaps between launches count too. Runs inside `Device.call`."""
    start, end, times_ms = device.driver.Event(), device.driver.Event(), []
    for _ in range(WARM_UP_RUNS + runs):
        start.record(device.stream)
        work()
        end.record(device.stream)
        end.synchronize()
        times_ms.append(end.time_since(start))
    return Timing.of(times_ms[WARM_UP_RUNS:])
