"""Writes a small model as the one INT8 graph that edge.inference.small runs."""

import copy
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from torch import nn

from edge.inference.cpu_runner import to_floats
from edge.training import quantise
from edge.training.export import float_graph


def export_small(network: nn.Module, gain: float, pictures_bgr: Sequence[NDArray[np.uint8]], file: Path) -> None:
    """The graph's maps are those of the layer `head` over `gain`, clipped to [-1, 1].

    The pictures, in steps of 32 px, set the ranges.
    """
    network = copy.deepcopy(network)
    with torch.no_grad():
        for value in network.get_submodule("head").parameters():
            value.div_(gain)
    feeds = [{"image": to_floats(bgr[None])} for bgr in pictures_bgr]
    graph = float_graph(network, {"image": torch.from_numpy(feeds[0]["image"])}, "maps", (2, 3))
    scales = quantise.calibrate(graph, feeds) | {"image": quantise.BYTE_SCALE, "maps": quantise.BYTE_SCALE}
    onnx.save(quantise.with_qdq(graph, scales), file)
