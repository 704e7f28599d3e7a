"""The board's power while it works."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from statistics import mean

from edge.service.board import BoardWatch

SETTLING_READINGS, READINGS = 2, 5  # jetson-stats gives one a second, and the clocks take a moment to rise


def watts_during(work: Callable[[], object]) -> float | None:
    """Repeats the work for as long as the readings take, since one scan on a GPU may fall between two of them."""
    board = BoardWatch()
    if not board.sample(1):
        return None
    with ThreadPoolExecutor(1) as pool:
        sampled = pool.submit(board.sample, SETTLING_READINGS + READINGS)
        while not sampled.done():
            work()
    watts = [reading.power_w for reading in sampled.result()[SETTLING_READINGS:] if reading.power_w]
    return mean(watts) if watts else None
