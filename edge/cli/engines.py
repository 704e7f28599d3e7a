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

    with Segmenter(settings) as segmenter:
        assert isinstance(segmenter.processor, GpuBackend)
        for path, agreement in segmenter.processor.engines.checked.items():
            typer.echo(f"{path}\n  agrees with the reference: {agreement}")
