import runpy
from pathlib import Path

import pytest

from edge.config import load_config
from edge.errors import UsageError


@pytest.fixture
def file(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "settings.toml").write_bytes(text.encode(encoding))
        return tmp_path / "settings.toml"

    return write


def test_options_override_variables_which_override_the_file(file, monkeypatch):
    monkeypatch.setenv("TRUSSCAN_MASK_LEVEL", "101")
    monkeypatch.setenv("TRUSSCAN_MASK__SPECK_PX", "11")
    path = file("[mask]\nlevel = 100\nspeck_px = 10\nopen_px = 5")
    mask = load_config(path, {"mask.level": 102, "mask.speck_px": None}).mask
    assert (mask.level, mask.speck_px, mask.open_px) == (102, 11, 5)


def test_a_file_from_notepad_reads_like_a_clean_one(file):
    config = load_config(file('Backend = " CPU"\r\n\r\n[Mask]\r\nOpen-px = "5"\r\n', "utf-8-sig"))
    assert (config.backend, config.mask.open_px) == ("cpu", 5)


def test_a_path_in_the_file_counts_from_the_file(file, tmp_path):
    config = load_config(file('model = "mine"\nengine_cache = "~/engines"'))
    assert (config.model, config.engine_cache) == (tmp_path / "mine", Path.home() / "engines")
    assert load_config(file('model = "~typo-for-home/x"')).model == tmp_path / "~typo-for-home/x"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[mask]\nlevle = 3", "Unknown setting mask.levle in .*settings.toml. Did you mean mask.level?"),
        ('[mask]\nbackend = "cpu"', "Unknown setting mask.backend .* Did you mean backend?"),
        ("mask = 3", "Unknown setting mask "),
        ("[mask]\nopen_px = 4", "mask.open_px = 4 in .*settings.toml: .* odd"),
        ("[mask]\nlevel = true", "mask.level = True"),
        ("threads = 1\nThreads = 2", "threads stands twice"),
        ('model = ""', "model = ''"),
        ('backend = "cuda"', "backend = 'cuda' .* 'auto', 'cpu' or 'tensorrt'"),
        ("backend = cpu", "not valid TOML.*line 1"),
    ],
)
def test_a_wrong_file_is_refused_with_the_key(file, text, message):
    with pytest.raises(UsageError, match=message):
        load_config(file(text))


def test_an_unreadable_file_is_refused_with_the_cause(file, tmp_path):
    with pytest.raises(UsageError, match="not UTF-8"):
        load_config(file("threads = 1", "utf-16"))
    with pytest.raises(UsageError, match="larger than 1 MB"):
        load_config(file("#" * 1_000_001))
    with pytest.raises(UsageError, match="No such file"):
        load_config(tmp_path / "absent.toml")


@pytest.mark.parametrize(
    ("variable", "message"),
    [("TRUSSCAN_THREAD", "mean TRUSSCAN_THREADS"), ("TRUSSCAN_THREADS", "'x' in TRUSSCAN_THREADS")],
)
def test_a_wrong_variable_is_named(monkeypatch, variable, message):
    monkeypatch.setenv(variable, "x")
    with pytest.raises(UsageError, match=message):
        load_config()


def test_an_error_does_not_repeat_a_password():
    with pytest.raises(UsageError) as refusal:
        load_config(None, {"mqtt.broker": "ftp://robot:hunter2@localhost"})
    assert "mqtt.broker" in str(refusal.value)
    assert "hunter2" not in str(refusal.value)


def test_the_manual_lists_every_setting_as_it_is():
    tool = runpy.run_path(str(Path(__file__).parents[2] / "docs/tools/list_settings.py"))
    assert tool["PAGE"].read_text(encoding="utf-8") == tool["page"](), "run python docs/tools/list_settings.py"
    assert "| None |" not in tool["page"](), "give each setting a description"
