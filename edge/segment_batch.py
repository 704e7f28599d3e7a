"""`segment` as a job for a batch of pictures."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from edge.config import Config
from edge.inference.model import load_model
from edge.picture_batch import Examine, Findings, PictureJob
from edge.publish.picture_files import DEPTH, MASK, OVERLAY
from edge.publish.segment_files import depth_picture, describe_head, draw_overlay
from edge.segmenter import Segmenter
from edge.sources.frame import Frame


def segment_job(config: Config) -> PictureJob:
    @contextmanager
    def start() -> Iterator[Examine]:
        with Segmenter(config) as segmenter:
            yield partial(_examine, segmenter)

    recipe = f"segment {load_model(config.model).digest} {config.mask.model_dump_json()}"
    return PictureJob((MASK, DEPTH, OVERLAY), recipe, start)


def _examine(segmenter: Segmenter, frame: Frame) -> Findings:
    result = segmenter.segment(frame)
    return Findings(
        {"model": segmenter.model_name, "heads": [describe_head(head) for head in result.heads]},
        {MASK: result.mask, DEPTH: depth_picture(result), OVERLAY: draw_overlay(frame.bgr, result)},
    )
