"""`trusscan net`."""

from collections import Counter

from edge.cli.common import ConfigFile, OutDir, Overwrite, configure
from edge.cli.pictures import Documents, Pictures, run_pictures


def net(paths: Pictures, out: OutDir, overwrite: Overwrite = False, config: ConfigFile = None) -> None:
    """Grade the net of the melon in each close-up.

    Writes NAME.json, with the net's density and uniformity, and NAME.overlay.jpg for each.
    """
    settings = configure(config)

    from edge.net.batch import net_job

    run_pictures(net_job(settings.mount), paths, out, overwrite, _count_grades)


def _count_grades(documents: Documents) -> str:
    grades = Counter(document["grade"] for document in documents.values())
    return f"Netted: {grades['netted']}. Smooth: {grades['smooth']}. No melon found: {grades[None]}."
