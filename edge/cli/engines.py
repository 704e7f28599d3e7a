"""`trusscan build-engines`."""

import typer

from edge.cli.common import ConfigFile, Model, configure


def build_engines(model: Model = None, config: ConfigFile = None) -> None:
    """Build and verify this device's TensorRT engines.

    Sound engines in the cache are kept. Any other command builds missing ones too, but then takes minutes to start.
    """
    settings = configure(config, {"backend": "tensorrt", "model": model})

    from edge.backends import GpuBackend
    from edge.segmenter import Segmenter
    from edge.small_models import build_small_engines

    with Segmenter(settings) as segmenter:
        assert isinstance(segmenter.processor, GpuBackend)
        checked = segmenter.processor.engines.checked
    for path, agreement in (checked | build_small_engines(settings)).items():
        typer.echo(f"{path}\n  agrees with the reference: {agreement}")
