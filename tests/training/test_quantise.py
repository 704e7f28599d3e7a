import numpy as np
import pytest

from edge.inference.session import open_session

torch = pytest.importorskip("torch")


def test_a_huge_channel_no_longer_drowns_the_others_in_int8():
    from edge.training import quantise
    from edge.training.equalise import equalised
    from edge.training.export import float_graph
    from edge.training.networks.encoder import Bottleneck
    from edge.training.networks.layers import Conv

    torch.manual_seed(0)
    first, block, last = Conv(3, 8), Bottleneck(8, 16, 8, 3, 3), Conv(8, 4, linear=True)
    with torch.no_grad():
        first.bn.weight[0] *= 50
        block.dw_start.conv.weight[0] /= 50
        last.conv.weight[:, 0] /= 50
    image = torch.rand(1, 3, 32, 32) * 2 - 1
    graph = float_graph(torch.nn.Sequential(first, block, last), {"image": image}, "maps")
    feed = {"image": image.numpy()}
    even = equalised(graph, [feed])

    def error(model):
        exact, result = (open_session(m.SerializeToString(), 1, fuse=False).run(None, feed)[0] for m in (graph, model))
        return np.abs(result - exact).mean()

    before, after = (
        error(quantise.with_qdq(model, quantise.calibrate(model, [feed]) | {"image": quantise.BYTE_SCALE}))
        for model in (graph, even)
    )
    assert error(even) < 1e-6 and after < before / 2


def test_a_dead_channels_bias_fits_the_integer_kernels():
    from edge.inference.integer_form import integer_form
    from edge.training import quantise
    from edge.training.export import float_graph

    layer = torch.nn.Conv2d(4, 1, 1)
    torch.nn.init.zeros_(layer.weight)
    torch.nn.init.constant_(layer.bias, 0.5)
    graph = float_graph(layer, {"image": torch.zeros(1, 4, 8, 8)}, "maps")
    session = open_session(integer_form(quantise.with_qdq(graph, {"image": 1e-5, "maps": 1 / 128})).SerializeToString())
    assert (session.run(None, {"image": np.zeros((1, 8, 8, 4), np.uint8)})[0] == 128 + 64).all()
