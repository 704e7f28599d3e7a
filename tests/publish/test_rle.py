import numpy as np
import pytest
from pycocotools import mask as coco

from edge.publish.rle import encode_rle
from tests.results import decode_rle


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(("hw", "share"), [((1, 1), 1), ((1, 9), 0.5), ((9, 1), 0.5), ((48, 85), 0.3), ((4, 5), 0)])
def test_pycocotools_decodes_the_mask(hw, share):
    mask = (np.random.default_rng(0).random(hw) < share).astype(np.uint8) * 255
    rle = encode_rle(mask)
    assert rle["size"] == list(hw)
    np.testing.assert_array_equal(coco.decode(dict(rle)), mask > 0)
    np.testing.assert_array_equal(decode_rle(rle), mask)
