"""The small models that a configuration names, for building their engines ahead of a pass."""

from contextlib import closing
from pathlib import Path

from edge.config import Config
from edge.cover.model import load_cover_model
from edge.fruit.model import load_fruit_model
from edge.inference.model import Model
from edge.inference.reference import Agreement
from edge.inference.small import SmallRunner


def small_models(config: Config) -> dict[str, Model]:
    return {"fruit": load_fruit_model(config.fruit.model).graph, "cover": load_cover_model(config.cover.model)}


def build_small_engines(config: Config) -> dict[Path, Agreement]:
    """Each engine's file, and how well it agrees with the reference."""
    checked: dict[Path, Agreement] = {}
    for name, model in small_models(config).items():
        with closing(SmallRunner(config, name, model)) as runner:
            checked |= runner.checked
    return checked
