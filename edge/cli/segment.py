"""`trusscan segment`."""

from edge.cli.common import Backend, ConfigFile, Model, OutDir, Overwrite, configure
from edge.cli.pictures import Documents, Pictures, run_pictures


def segment(
    paths: Pictures,
    out: OutDir,
    overwrite: Overwrite = False,
    backend: Backend = None,
    model: Model = None,
    config: ConfigFile = None,
) -> None:
    """Find the nearest row and its heads in pictures.

    Writes NAME.mask.png, NAME.depth.png, NAME.overlay.jpg and NAME.json for each.
    """
    settings = configure(config, {"backend": backend, "model": model})

    from edge.segment_batch import segment_job

    run_pictures(segment_job(settings), paths, out, overwrite, _count_heads)


def _count_heads(documents: Documents) -> str:
    return f"Heads found: {sum(len(document['heads']) for document in documents.values())}."
