"""The kinds of fruit in a grower's COCO file, and the colours of their ripening, from its categories' names."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from edge.fruit.coco import Boxed
from edge.fruit.colour import redness
from edge.fruit.model import Kind
from edge.sources.images import read_image

UNRIPE, RIPE = {"unripe", "immature"}, {"ripe", "ripened", "mature"}
PARTLY, FULLY = {"half", "semi"}, {"fully"}
LEAST_REDNESS_STEP = 0.04  # between unripe and ripe; the light alone changes it by half as much


def _words(category: str) -> list[str]:
    return re.findall(r"[^\W_]+", category.casefold())


def kind_name(category: str) -> str:
    """ "Ripe_Melon" and "melon (unripe)" are both melon."""
    return " ".join(word for word in _words(category) if word not in UNRIPE | RIPE | PARTLY | FULLY) or "fruit"


def learn_kinds(pictures: Sequence[Boxed], names: Sequence[Sequence[str]], known: Mapping[str, Kind]) -> list[Kind]:
    """`names` has each box's kind. A kind without unripe and ripe examples keeps its `known` colours, if any."""
    colours: dict[str, tuple[list[float], list[float]]] = defaultdict(lambda: ([], []))
    for picture, kinds in zip(pictures, names, strict=True):
        seen = redness(read_image(picture.path), picture.boxes_xyxy).tolist()
        for kind, category, colour in zip(kinds, picture.categories, seen, strict=True):
            words = set(_words(category))
            for end, marks in zip(colours[kind], (UNRIPE, RIPE), strict=True):
                if words & marks and not words & PARTLY:
                    end.append(colour)
    kinds_found = []
    for name, ends in sorted(colours.items()):
        green, ripe = (round(float(np.median(end)), 3) if end else np.nan for end in ends)
        told = abs(ripe - green) >= LEAST_REDNESS_STEP
        kinds_found.append(Kind(name=name, redness=(green, ripe)) if told else known.get(name, Kind(name=name)))
    return kinds_found
