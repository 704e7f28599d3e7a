"""`python -m edge.dashboard.bench`: times every view with a season in the store."""

import json
import platform
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from typing import Annotated
from urllib.parse import quote, urlsplit

import typer

from edge.cli import new_app, run
from edge.config import Config
from edge.config.dashboard import DashboardSettings
from edge.config.service import MqttSettings
from edge.dashboard import season
from edge.dashboard.server import Dashboard
from edge.demo.broker import embedded_broker
from edge.errors import TrusscanError

ROWS, PLANTS = 25, 250  # both sides of 100 m rows: 12,500 heads a week
FRUIT = 16  # for each plant: 4,000 in a pass
RUNS = 7
LIMIT_MS = 500
# The last part of each view to appear.
DRAWN = {
    "live": ".plant",
    "row": ".plant-dot",
    "crop": ".cells",
    "fruit": "main:has(.of-fruit) .rows",
    "export": ".total:not(:empty)",
}
PAINTED = """async ([view, part]) => {
    const began = performance.now();
    location.hash = `#/${view}`;
    while (!document.querySelector(part)) await new Promise(requestAnimationFrame);
    await new Promise(done => requestAnimationFrame(() => setTimeout(done)));
    return [began, performance.now()];
}"""

app = new_app()


@app.command()
def bench(
    weeks: Annotated[int, typer.Option(min=1, help="Of 12,500 heads each.")] = 40,
    browser: Annotated[bool, typer.Option(help="Also time the page in Chromium; needs playwright.")] = False,
) -> None:
    """Fill a temporary store, and time each view's requests over HTTP. Exit status 1 if one takes over 0.5 s."""
    with tempfile.TemporaryDirectory(prefix="trusscan-season-") as folder, embedded_broker() as broker:
        config = Config(mqtt=MqttSettings(broker=broker), dashboard=DashboardSettings(state_dir=Path(folder), port=0))
        with Dashboard(config) as dashboard:
            season.fill(dashboard.store, weeks, ROWS, PLANTS, FRUIT)
            assert dashboard.subscriber is not None
            dashboard.subscriber.fleet.hear(season.ROBOT, True)
            get = partial(_get, dashboard.url)
            heads, size_mb = json.loads(get("api/count"))["heads"], dashboard.store.path.stat().st_size / 1e6
            typer.echo(f"{heads:,} heads in {size_mb:.0f} MB, on {platform.machine()}; ms over {RUNS} runs")
            typer.echo(f"{'':34}{'median':>8}{'slowest':>9}")
            views = [*_requests(get), *(_pages(dashboard.url) if browser else ())]
            for name, times_ms in views:
                typer.echo(f"{name:34}{statistics.median(times_ms):8.0f}{max(times_ms):9.0f}")
            whole_s = _times_ms(lambda: get("heads.csv"), runs=1)[0] / 1000
            typer.echo(f"The whole season as heads.csv streams in {whole_s:.1f} s")
    if slow := [name for name, times_ms in views if statistics.median(times_ms) > LIMIT_MS]:
        raise TrusscanError(f"Slower than {LIMIT_MS} ms: {', '.join(slow)}")


def _requests(get: Callable[[str], bytes]) -> Iterator[tuple[str, list[float]]]:
    places = json.loads(get("api/places"))
    one_pass, week = f"api/pass?pass_id={quote(places['latest']['pass_id'])}", places["weeks"][-1]
    house = f"greenhouse={quote(season.GREENHOUSE)}"
    found = json.loads(get(one_pass))
    pictures = [entry["picture"] for entry in found["heads"][-12:] + found["strips"][-24:]]
    identity = json.loads(get("api/live"))["identity"]
    views = {
        "Live or Row, with 36 pictures": [one_pass, *(f"pictures/{identity}/{key}.jpg" for key in pictures)],
        "Row, chosen by its name": [f"api/pass?{house}&row=7"],
        "Crop, all rows": [f"api/crop?{house}"],
        "Crop, one row": [f"api/crop?{house}&row=7"],
        "Fruit, 4,000 in a pass": [one_pass.replace("api/", "api/fruit/"), f"api/fruit/weeks?{house}"],
        "Export, counting all": ["api/count"],
        "Export, counting one side": [f"api/count?{house}&side=left"],
        "heads.csv, one week": [f"heads.csv?iso_week={week}"],
        "heads.csv, one row's season": ["heads.csv?row=7"],
    }
    for name, paths in views.items():
        yield name, _times_ms(partial(_get_all, get, ["api/live", "api/places", *paths]))


def _pages(url: str) -> Iterator[tuple[str, list[float]]]:
    """From entering the address, or choosing a tab, until the view is painted."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = chromium.new_page()
        times_ms: dict[str, list[float]] = {}
        for number in range(RUNS):
            page.goto(f"{url}?{number}#/export", wait_until="commit")
            opened_ms = page.evaluate(PAINTED, ["export", DRAWN["export"]])[1]
            times_ms.setdefault("Opening the page in Chromium", []).append(opened_ms)
            for view, part in DRAWN.items():
                began_ms, ended_ms = page.evaluate(PAINTED, [view, part])
                times_ms.setdefault(f"{view.title()}, painted in Chromium", []).append(ended_ms - began_ms)
    yield from times_ms.items()


def _get(url: str, path: str) -> bytes:
    connection = HTTPConnection(urlsplit(url).netloc)
    connection.request("GET", f"/{path}")
    response = connection.getresponse()
    content = response.read()
    connection.close()
    if response.status != 200:
        raise TrusscanError(f"/{path} answered {response.status}")
    return content


def _get_all(get: Callable[[str], bytes], paths: list[str]) -> None:
    for path in paths:
        get(path)


def _times_ms(work: Callable[[], object], runs: int | None = None) -> list[float]:
    times_ms = []
    for _ in range(runs or RUNS):
        began_s = time.perf_counter()
        work()
        times_ms.append(1000 * (time.perf_counter() - began_s))
    return times_ms


if __name__ == "__main__":
    run(app, name="python -m edge.dashboard.bench")
