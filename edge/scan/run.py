"""Scans a saved pass into a folder."""

import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from edge.config import Config
from edge.errors import TrusscanError, UsageError
from edge.measure.records import Ending, HeadRecord, PassInfo, PassSummary
from edge.publish.scan_files import CHUNKS, ScanWriter, earlier_results
from edge.scan.pipeline import RowScan
from edge.scan.shrink import shrink_large, with_mask_for
from edge.scan.tasks import TaskShelf
from edge.scan.whole_view import Segments
from edge.segmenter import Segmentation
from edge.sources.ahead import map_ahead
from edge.sources.frame import Frame
from edge.sources.recording import Recording

SEGMENT_THREADS = 2  # while one frame is in the network, another is in the Python around it
LISTED_PROBLEMS = 20


@dataclass(frozen=True)
class Scanned:
    summary: PassSummary
    records: list[HeadRecord]
    failure: str  # why the pass ended early or was not all published; empty if it went well


def check_out(out: Path, overwrite: bool, tasks: Sequence[str] = ()) -> None:
    """Refuses a folder that holds earlier results, unless told to replace them."""
    if (earlier := earlier_results(out, tasks)) and not overwrite:
        raise UsageError(f"{out} holds earlier results ({earlier[0].name}); choose another --out, or add --overwrite")


def scan_recording(
    recording: Recording,
    out: Path,
    config: Config,
    segmenter: Segments,
    info: PassInfo,
    publish: bool = False,
    on_frame: Callable[[], None] = lambda: None,
) -> Scanned:
    """Earlier results in `out` are replaced, but only once the new ones are whole."""

    def prepare(recorded: Frame) -> tuple[Frame, Frame, Segmentation]:
        frame = shrink_large(recorded)
        return recorded, frame, segmenter.segment(frame)

    with ExitStack() as stack:
        tasks, publisher = stack.enter_context(closing(TaskShelf(config))).take(info.tasks), None
        if publish:
            from edge.publish.pass_publisher import PassPublisher

            publisher = stack.enter_context(PassPublisher(config.mqtt, info))
        out.mkdir(parents=True, exist_ok=True)
        draft = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=".scanning-", dir=out)))
        scan, writer = RowScan(config, segmenter, info, draft / CHUNKS, tasks), ScanWriter(draft)
        ending: Ending = "completed"
        failure = ""
        try:
            with closing(map_ahead(prepare, recording, SEGMENT_THREADS)) as segmented:
                for recorded, frame, segmentation in segmented:
                    step = scan.feed(frame, segmentation)
                    writer.add(step.plants, step.found)
                    if publisher:
                        publisher.step(recorded, with_mask_for(recorded, step))
                    on_frame()
        except UsageError:
            raise
        except TrusscanError as error:  # the plants so far are still good
            ending, failure = "fault", str(error)

        finish = scan.finish(ending)
        if not finish.summary.frames:
            raise TrusscanError(failure or f"No frame of {recording.path} could be read")
        problems = recording.problems
        more = [f"And {len(problems) - LISTED_PROBLEMS} more like these."] * (len(problems) > LISTED_PROBLEMS)
        notes = [*finish.summary.notes, *problems[:LISTED_PROBLEMS], *more, *filter(None, [failure])]
        summary = finish.summary.model_copy(update={"notes": notes})
        writer.add(finish.plants, finish.found)
        records = writer.finish(summary, draft / CHUNKS)
        replace_results(draft, out)
        if publisher:
            try:
                publisher.finish(finish)
            except TrusscanError as error:
                failure = failure or str(error)
    return Scanned(summary, records, failure)


def replace_results(draft: Path, out: Path) -> None:
    for earlier in earlier_results(out):
        earlier.unlink()
    for path in earlier_results(draft):
        target = out / path.relative_to(draft)
        target.parent.mkdir(exist_ok=True)
        path.replace(target)
