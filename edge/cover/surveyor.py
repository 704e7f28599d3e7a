"""The model, the geometry and the weights together, for pictures and for passes."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edge.config import Config
from edge.cover.model import PlantMasker
from edge.cover.size import Bed, survey
from edge.cover.weights import Sizes, read_scales
from edge.errors import UsageError
from edge.imaging.grey import is_grey
from edge.measure.lens import Lens
from edge.sources.frame import Frame
from edge.sources.stills import find_stills

BLANK_LEVELS = 40  # a picture within so few levels shows nothing, in colour or not
GREY_BED = Bed([], None, "the picture is grey, and plants are known by their colour", grey=True)


class Surveyor:
    """Any thread may call it. The sheet of weighed plants may name `pictures`, or pictures beside itself."""

    def __init__(self, config: Config, pictures: Sequence[Path] = ()) -> None:
        self._config, self._pictures, self.masker = config, pictures, PlantMasker(config)
        try:
            self.scales = read_scales(config.cover.weighed, cache(self._sizes_in))
        except BaseException:
            self.close()
            raise

    def __call__(self, frame: Frame) -> tuple[NDArray[np.uint8], Bed]:
        if is_grey(frame.bgr) and np.ptp(frame.bgr) > BLANK_LEVELS:
            return np.zeros(frame.bgr.shape[:2], np.uint8), GREY_BED
        mask = self.masker(frame.bgr)
        return mask, survey(frame, mask, Lens.of(frame, self._config.mount), self._config.cover)

    def _sizes_in(self, image: str) -> list[Sizes]:
        sheet = self._config.cover.weighed or Path()
        if (beside := sheet.parent / image).is_file():
            stills = find_stills([beside], with_depth=True)
        else:
            stills = find_stills(self._pictures, with_depth=True)
            stills = [s for s in stills if image.casefold() in (s.colour.name.casefold(), s.colour.stem.casefold())]
        if len(stills) != 1:
            raise UsageError(
                f"{sheet}: {len(stills)} pictures are called {image!r}; give its path from the sheet's folder"
            )
        frame, problem = stills[0].read()
        if (bed := self(frame)[1]).note:
            raise UsageError(f"{sheet}: the plants of {image} cannot be measured: {problem or bed.note}")
        return [plant.sizes for plant in bed.plants]

    def close(self) -> None:
        self.masker.close()
