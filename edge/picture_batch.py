"""Runs a picture command over files and folders, several pictures at a time, without losing what is there."""

import hashlib
import logging
import threading
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from edge.errors import UsageError, explain
from edge.inference.session import MAX_THREADS
from edge.machine import core_count
from edge.publish.picture_files import JSON, FolderError, is_result, result_names, stored_fingerprint, write_results
from edge.sources.ahead import map_ahead
from edge.sources.frame import Frame
from edge.sources.images import read_header
from edge.sources.stills import Still, find_stills

log = logging.getLogger(__name__)

LARGE_PX = 8_000_000  # larger pictures take turns, so that memory does not grow with the number of cores


@dataclass(frozen=True)
class Findings:
    """What a command makes of one picture."""

    document: Mapping[str, Any]  # for NAME.json: plain values, no NaN
    pictures: Mapping[str, NDArray[Any]]  # by ending


Examine = Callable[[Frame], Findings]


@dataclass(frozen=True)
class PictureJob:
    """What sets one picture command apart from the others."""

    endings: tuple[str, ...]  # of the pictures that it writes beside NAME.json
    recipe: str  # all but the picture that decides the result: the command, its model's digest and its settings
    start: Callable[[], AbstractContextManager[Examine]]  # loads the model; several threads call what it gives
    with_depth: bool = False  # whether frames get the depth and the lens that lie beside their pictures


@dataclass(frozen=True)
class Outcome:
    name: str
    document: Mapping[str, Any] | None  # None if nothing was written
    problem: str = ""  # names the file and the cause


class PictureBatch:
    """Making one checks everything that can be checked before any file is written."""

    def __init__(self, job: PictureJob, paths: Sequence[Path], out: Path, overwrite: bool = False) -> None:
        named = set(paths)
        stills = [s for s in find_stills(paths, job.with_depth) if s.colour in named or not is_result(s.colour)]
        if not stills:
            raise UsageError(f"{paths[0]} holds only results of trusscan. Name the folder of the pictures.")
        if out.exists() and not out.is_dir():
            raise UsageError(f"--out must name a folder, but {out} is a file.")
        self._names = dict(zip(stills, result_names([still.colour for still in stills]).values(), strict=True))
        self._job, self._out = job, out
        self._large_turn = threading.Lock()
        self._protect(overwrite)

    def __len__(self) -> int:
        return len(self._names)

    def _fingerprint(self, still: Still) -> str:
        digest = hashlib.sha256((self._job.recipe + still.camera.model_dump_json(exclude_defaults=True)).encode())
        for file in filter(None, (still.colour, still.depth)):
            with suppress(OSError):  # it is named when it is read
                digest.update(file.read_bytes())
        return digest.hexdigest()[:16]

    def _protect(self, overwrite: bool) -> None:
        """The same picture, model and settings give the same files, so a repeated run needs no permission."""
        sources = {file.resolve() for still in self._names for file in (still.colour, still.depth) if file}
        in_the_way = []
        for still, name in self._names.items():
            with suppress(OSError):  # a name that is too long is reported when its turn comes
                files = (self._out / (name + ending) for ending in (JSON, *self._job.endings))
                present = [file for file in files if file.exists()]
                if clash := next((file for file in present if file.resolve() in sources), None):
                    raise UsageError(
                        f"A result of {still.colour} would replace the input {clash}. Choose another --out."
                    )
                if present and not overwrite and stored_fingerprint(self._out, name) != self._fingerprint(still):
                    in_the_way.append(present[0])
        if in_the_way:
            more = f" (and so do those of {len(in_the_way) - 1} more pictures)" if len(in_the_way) > 1 else ""
            raise UsageError(
                f"{in_the_way[0]} comes from another picture, command, model or settings{more}. "
                "Choose another --out, or pass --overwrite."
            )

    def run(self) -> Generator[Outcome, None, None]:
        """One outcome for each picture, in order."""
        for still, name in self._names.items():
            if name != still.colour.stem:
                log.warning("%s shares its name with another picture; its results are called %s.", still.colour, name)
        with self._job.start() as examine:
            threads = min(core_count(), MAX_THREADS)
            with closing(map_ahead(lambda still: self._do(examine, still), self._names, threads)) as outcomes:
                yield from outcomes

    def _do(self, examine: Examine, still: Still) -> Outcome:
        name = self._names[still]
        try:
            (width, height), _ = read_header(still.colour)
            with self._large_turn if width * height > LARGE_PX else nullcontext():
                frame, problem = still.read()
                findings = examine(frame)
                about = {"image": still.colour.name, "fingerprint": self._fingerprint(still)}
                document = {**about, "width": width, "height": height, **findings.document}
                write_results(self._out, name, document, findings.pictures)
        except FolderError:  # the next picture would fare no better
            raise
        except Exception as error:
            if not (cause := explain(error)):
                raise
            return Outcome(name, None, cause if str(still.colour) in cause else f"{still.colour}: {cause}")
        return Outcome(name, document, problem)
