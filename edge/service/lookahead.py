"""Segments the next frame on a thread of its own, while the pipeline's thread follows the plants in this one."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from edge.inference.session import core_count
from edge.scan.whole_view import Segments
from edge.segmenter import Segmentation, Segmenter
from edge.sources.frame import Frame
from edge.sources.live import Feed

# With fewer, inference on the CPU has them all busy: on two, working ahead only adds a frame's time to the latency.
CORES_TO_OVERLAP = 3


@dataclass(frozen=True)
class Segmented:
    steady_s: float  # when it was taken, on time.monotonic()
    frame: Frame
    segmentation: Segmentation


class Lookahead:
    """For one thread. It works one frame ahead and no more, so that results stay fresh."""

    def __init__(self, feed: Feed, segmenter: Segmenter) -> None:
        self.segmenter: Segments = segmenter  # a pass may put its own here, before its first frame
        self._feed = feed
        self._overlap = segmenter.backend != "cpu" or core_count() >= CORES_TO_OVERLAP
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="lookahead")
        self._next: Future[Segmented | None] | None = None

    def take(self, timeout_s: float) -> Segmented | None:
        """The next frame, or None if none came in time. Raises what segmenting it raised."""
        if not self._overlap:
            return self._segment(timeout_s)
        pending, self._next = self._next or self._worker.submit(self._segment, timeout_s), None
        if found := pending.result():
            self._next = self._worker.submit(self._segment, timeout_s)
        return found

    def discard(self) -> None:
        """Once the feed has ended, so that no frame of one pass reaches the next."""
        pending, self._next = self._next, None
        if pending:
            pending.exception()

    def close(self) -> None:
        self._worker.shutdown()

    def _segment(self, timeout_s: float) -> Segmented | None:
        if (capture := self._feed.take(timeout_s)) is None:
            return None
        frame = capture.develop()
        return Segmented(capture.steady_s, frame, self.segmenter.segment(frame))
