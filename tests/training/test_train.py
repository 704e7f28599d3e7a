import json
import re
import subprocess
import sys

import numpy as np
import onnx
import pytest

from edge.config import load_config
from edge.inference import contract
from edge.inference.model import CALIBRATION_TILES, SHIPPED_MODEL
from edge.segmenter import Segmenter
from edge.sources.frame import Frame
from edge.sources.images import read_image

torch = pytest.importorskip("torch")


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    """The shipped recipe with two tiny steps a stage."""
    folder = tmp_path_factory.mktemp("recipe")
    text = (SHIPPED_MODEL / "recipe.toml").read_text()
    small = {
        "steps|rendered_frames": 2,
        "real|rendered": 1,
        "crop_hw": [128, 128],
        "width": 4,
    }
    for keys, value in small.items():
        text = re.sub(rf"(?m)^({keys}) = .*", rf"\1 = {value}", text)
    (folder / "recipe.toml").write_text(text)
    return folder / "recipe.toml"


@pytest.fixture(scope="module")
def heads(drive, tmp_path_factory):
    from edge.training.site import label_recordings

    folder = tmp_path_factory.mktemp("sets")
    label_recordings([drive], None, 0.85, folder / "large", folder / "small")
    return folder / "small"


def test_tuning_on_a_recording_writes_a_model_that_runs_and_is_scored(trusscan, drive, recipe, tmp_path, monkeypatch):
    monkeypatch.setattr("edge.training.simulator.snapshots.REPORT_EVERY_S", 0.2)
    out = tmp_path / "site model"
    result = trusscan("train", drive, "--out", out, "--recipe", recipe)
    assert result.status == 0, result.err
    assert "cycle" in result.err and "adversarial" in result.err and (out / "work/tune.jpg").is_file()
    assert "Rendered 0 of 2 frames" in result.err
    scores = json.loads((out / "scores.json").read_text())
    assert scores["before"]["iou"] > 0.6 and scores["after"]["iou"] > 0.6
    frames, masks = [Frame(path.name, read_image(path)) for path in sorted(drive.glob("color/*.jpg"))], []
    for model in (out, out / "float"):
        with Segmenter(load_config(None, {"model": model})) as segmenter:
            masks.append(np.array([segmenter.segment(frame).mask for frame in frames]))
    assert np.mean(masks[0] != masks[1]) < 0.02  # untuned, 1.5 % differ on this drive, which is mostly row ends
    assert b".py" not in (out / "float/detail.onnx").read_bytes()
    assert "other inputs" in trusscan("train", "--out", out, "--recipe", recipe).err


def test_a_run_from_the_start_goes_through_each_stage_and_resumes(drive, heads, recipe, tmp_path, monkeypatch, caplog):
    from edge.training.labelled import read_set
    from edge.training.networks.encoder import Encoder
    from edge.training.recipe import read_recipe
    from edge.training.run import Run

    monkeypatch.setattr(Encoder, "load_imagenet", lambda _: None)  # tests download nothing
    caplog.set_level("INFO", "edge")
    frames, photos = read_set(heads), sorted(CALIBRATION_TILES.glob("*.jpg"))[:1]
    first, second = (Run(read_recipe(recipe), tmp_path, photos).from_nothing(frames) for _ in range(2))
    assert caplog.text.count("pretrain: step 2 of 2") == caplog.text.count("cycle: resuming after step 2") == 1
    assert torch.equal(first.generator.detail.head.weight, second.generator.detail.head.weight)
    polished, widened = (torch.load(tmp_path / f"{stage}.pt")["lesson"] for stage in ("polish", "widen"))
    changed = {name for name in widened if name.startswith("generator") and not widened[name].equal(polished[name])}
    assert "generator.detail.head.weight" in changed
    assert not any("encoder.stem" in name or "encoder.blocks.0" in name for name in changed)


def test_two_processes_train_the_papers_cyclegan_under_torchrun(trusscan, heads, recipe, tmp_path):
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    launch += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1", "-m", "edge"]
    options = ["train", "--generator", "paper", "--heads", heads, "--recipe", recipe, "--out", tmp_path]
    done = subprocess.run([*launch, *options], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("paper: step 2 of 2") == 1
    assert "Depth round trip, SSIM" in trusscan("eval", heads, "--method", "paper", "--model", tmp_path).out


def test_a_wrong_recipe_names_its_key(trusscan, recipe, tmp_path):
    (tmp_path / "bad.toml").write_text(recipe.read_text().replace("cycle_weight", "cycle_wieght"))
    result = trusscan("train", "--out", tmp_path / "out", "--recipe", tmp_path / "bad.toml")
    assert result.status == 2 and "cycle.cycle_wieght" in result.err


def test_weights_of_another_network_or_cut_short_are_named(tmp_path):
    from edge.errors import UsageError
    from edge.training.weights import WEIGHTS_FILE, Generators

    (tmp_path / WEIGHTS_FILE).write_bytes((SHIPPED_MODEL / WEIGHTS_FILE).read_bytes()[:5000])
    for folder, cause in ((SHIPPED_MODEL / "cover", "another network"), (tmp_path, "damaged")):
        with pytest.raises(UsageError, match=cause):
            Generators.load(folder / WEIGHTS_FILE)


def test_a_frame_costs_at_most_5_gmac_with_its_overlap():
    from torch.utils.flop_counter import FlopCounterMode

    from edge.training.weights import WEIGHTS_FILE, Generators

    generator = Generators.load(SHIPPED_MODEL / WEIGHTS_FILE).generator
    tiles = np.prod(
        [-(-(side - 2 * contract.HALO_PX) // (contract.TILE_PX - 2 * contract.HALO_PX)) for side in (1280, 768)]
    )
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        context = generator.context(torch.zeros(1, 3, 384, 640))
        generator.detail(torch.zeros(tiles, 3, 512, 512), context[..., :64, :64].expand(tiles, -1, -1, -1))
    assert counter.get_total_flops() / 2 <= 5e9


@pytest.mark.parametrize("branch", ["context", "detail"])
def test_the_shipped_graphs_are_quantised_as_tensorrt_needs(branch):
    graph = onnx.load(SHIPPED_MODEL / f"{branch}.onnx").graph
    constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    maker = {node.output[0]: node for node in graph.node}
    for node in graph.node:
        if node.op_type in ("Conv", "Add"):
            zeros = [constants[maker[name].input[2]] for name in node.input[:2]]
            assert all(zero.dtype == np.int8 and not zero.any() for zero in zeros)
            assert all(constants[bias].dtype == np.float32 for bias in node.input[2:])
