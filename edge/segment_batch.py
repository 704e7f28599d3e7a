"""Segments picture files into a folder, several at a time, without losing what is there."""

import hashlib
import logging
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

from edge.config import Config
from edge.errors import TrusscanError, UsageError
from edge.inference.model import load_model
from edge.inference.session import MAX_THREADS, core_count
from edge.publish.segment_files import is_result, result_files, result_names, stored_fingerprint, write_results
from edge.segmenter import Segmenter
from edge.sources.frame import Frame
from edge.sources.images import find_images, read_header, read_image

log = logging.getLogger(__name__)

LARGE_PX = 8_000_000  # larger pictures take turns, so that memory does not grow with the number of cores


@dataclass(frozen=True)
class Outcome:
    heads: int = 0
    failure: str | None = None  # names the file and the cause


class SegmentBatch:
    """Making one checks everything that can be checked before any file is written."""

    def __init__(self, paths: Sequence[Path], out: Path, config: Config, overwrite: bool = False) -> None:
        pictures = [path for path in find_images(paths) if path in paths or not is_result(path)]
        if not pictures:
            raise UsageError(f"{paths[0]} holds only results of `segment`. Name the folder of the pictures.")
        if out.exists() and not out.is_dir():
            raise UsageError(f"--out must name a folder, but {out} is a file.")
        self.names, self._out, self._config = result_names(pictures), out, config
        self._recipe = (load_model(config.model).digest + config.mask.model_dump_json()).encode()
        self._large_turn = threading.Lock()
        self._protect(overwrite)

    def _fingerprint(self, picture: Path) -> str:
        return hashlib.sha256(self._recipe + picture.read_bytes()).hexdigest()[:16]

    def _protect(self, overwrite: bool) -> None:
        """The same picture, model and settings give the same files, so a repeated run needs no permission."""
        sources, in_the_way = {picture.resolve() for picture in self.names}, []
        for picture, name in self.names.items():
            present = [file for file in result_files(self._out, name) if file.exists()]
            if clash := next((file for file in present if file.resolve() in sources), None):
                raise UsageError(f"A result of {picture} would replace the input {clash}. Choose another --out.")
            with suppress(OSError):  # an unreadable picture writes nothing, and is named when its turn comes
                if present and not overwrite and stored_fingerprint(self._out, name) != self._fingerprint(picture):
                    in_the_way.append(present[0])
        if in_the_way:
            more = f" (and so do those of {len(in_the_way) - 1} more pictures)" if len(in_the_way) > 1 else ""
            raise UsageError(
                f"{in_the_way[0]} comes from another picture, model or settings{more}. "
                "Choose another --out, or pass --overwrite."
            )

    def run(self) -> Iterator[Outcome]:
        """One outcome for each picture, in order."""
        for picture, name in self.names.items():
            if name != picture.stem:
                log.warning("%s shares its name with another picture, so its results are called %s.", picture, name)
        with Segmenter(self._config) as segmenter, ThreadPoolExecutor(min(core_count(), MAX_THREADS)) as pool:
            self._out.mkdir(parents=True, exist_ok=True)
            yield from pool.map(lambda picture: self._segment(segmenter, picture), self.names)

    def _segment(self, segmenter: Segmenter, picture: Path) -> Outcome:
        try:
            (width, height), _ = read_header(picture)
            with self._large_turn if width * height > LARGE_PX else nullcontext():
                bgr = read_image(picture)
                result = segmenter.segment(Frame(picture.name, bgr))
                about = {
                    "image": picture.name,
                    "model": segmenter.model_name,
                    "fingerprint": self._fingerprint(picture),
                }
                write_results(self._out, self.names[picture], bgr, result, about)
        except (TrusscanError, OSError) as error:
            return Outcome(failure=str(error) if str(picture) in str(error) else f"{picture}: {error}")
        return Outcome(heads=len(result.heads))
