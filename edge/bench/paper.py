"""The paper's pipeline, as a baseline: its generator on one 512x512 picture, then its OpenCV chain.

The generator here has the paper's layers and random weights. It serves for timing alone, which weights do not change.
"""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
import onnx
from numpy.typing import DTypeLike, NDArray
from onnx import TensorProto, helper, numpy_helper

from edge.imaging.cut import PAPER_HSV_BAND
from edge.inference.contract import TILE_PX
from edge.inference.cpu_runner import to_bytes, to_floats
from edge.inference.engine_cache import EngineCache
from edge.inference.session import IR_VERSION, OPSET, open_session

SHAPE = 1, 3, TILE_PX, TILE_PX
WIDTH, RESIDUAL_BLOCKS = 64, 8
SQUARE = np.ones((3, 3), np.uint8)

Generator = Callable[[NDArray[np.float32]], NDArray[np.float32]]


class _Layers:
    def __init__(self, dtype: DTypeLike) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []
        self._dtype, self._random = dtype, np.random.default_rng(0)

    def add(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = []
        for value in inputs:
            if not isinstance(value, str):
                self.weights.append(numpy_helper.from_array(value, f"weight{len(self.weights)}"))
            names.append(value if isinstance(value, str) else self.weights[-1].name)
        self.nodes.append(helper.make_node(operator, names, [f"value{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def _kernel(self, *shape: int) -> NDArray[Any]:
        return (0.02 * self._random.standard_normal(shape, np.float32)).astype(self._dtype)

    def convolve(self, x: str, channels: int, out: int, size: int, stride: int = 1) -> str:
        return self.add("Conv", x, self._kernel(out, channels, size, size), pads=[size // 2] * 4, strides=[stride] * 2)

    def enlarge(self, x: str, channels: int, out: int) -> str:
        kernel = self._kernel(channels, out, 3, 3)
        return self.add("ConvTranspose", x, kernel, pads=[1] * 4, strides=[2, 2], output_padding=[1, 1])

    def normalise(self, x: str, channels: int, relu: bool = True) -> str:
        x = self.add("InstanceNormalization", x, np.ones(channels, self._dtype), np.zeros(channels, self._dtype))
        return self.add("Relu", x) if relu else x


def paper_graph(dtype: DTypeLike = np.float32) -> bytes:
    """Three convolutions, eight residual blocks, two transposed convolutions and an output layer: 179 GMAC."""
    net, deep = _Layers(dtype), 4 * WIDTH
    x = net.add("Cast", "image", to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))
    x = net.normalise(net.convolve(x, 3, WIDTH, 7), WIDTH)
    for channels in (WIDTH, 2 * WIDTH):
        x = net.normalise(net.convolve(x, channels, 2 * channels, 3, stride=2), 2 * channels)
    for _ in range(RESIDUAL_BLOCKS):
        inner = net.normalise(net.convolve(x, deep, deep, 3), deep)
        x = net.add("Add", x, net.normalise(net.convolve(inner, deep, deep, 3), deep, relu=False))
    for channels in (deep, 2 * WIDTH):
        x = net.normalise(net.enlarge(x, channels, channels // 2), channels // 2)
    net.add("Cast", net.add("Tanh", net.convolve(x, WIDTH, 3, 7)), to=TensorProto.FLOAT)
    net.nodes[-1].output[0] = "depth"
    image, depth = (helper.make_tensor_value_info(name, TensorProto.FLOAT, SHAPE) for name in ("image", "depth"))
    graph = helper.make_graph(net.nodes, "paper", [image], [depth], net.weights)
    return helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION
    ).SerializeToString()


def on_cpu(graph: bytes, threads: int | None = None) -> Generator:
    session = open_session(graph, threads)
    return lambda image: session.run(None, {session.get_inputs()[0].name: image})[0]


def on_gpu(engines: EngineCache) -> Generator:
    """In FP16, the best that TensorRT makes of instance normalisation. All of it runs inside `Device.call`."""
    engine, device = (
        engines.open_graph("paper", paper_graph(np.float16), {"image": (SHAPE,) * 3}, "depth"),
        engines.device,
    )
    return lambda image: device.download(*engine.enqueue({"image": (device.upload("paper", image), SHAPE)}), np.float32)


def coloured_depth(generator: Generator, bgr: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """For a picture of any size, squeezed into the one tile."""
    tile: NDArray[Any] = cv2.resize(bgr, (TILE_PX, TILE_PX))
    return to_bytes(generator(to_floats(tile[None])))[0]


def paper_mask(coloured: NDArray[np.uint8]) -> NDArray[Any]:
    """The HSV band, Otsu, opening and closing, contours, and one erosion."""
    band = cv2.inRange(cv2.cvtColor(coloured, cv2.COLOR_BGR2HSV), *PAPER_HSV_BAND)
    _, mask = cv2.threshold(band, 0, 255, cv2.THRESH_OTSU)
    mask = cv2.morphologyEx(cv2.morphologyEx(mask, cv2.MORPH_OPEN, SQUARE), cv2.MORPH_CLOSE, SQUARE)
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.erode(cv2.drawContours(mask, outlines, -1, (255,), cv2.FILLED), SQUARE)
