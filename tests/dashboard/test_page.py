"""The page in headless Chromium. Any console error, or any request that leaves the dashboard, fails the test."""

import csv
import re

import numpy as np
import pytest

from edge.config import load_config
from edge.dashboard import season
from edge.dashboard.server import Dashboard
from edge.publish.rle import encode_rle
from edge.service.service import Service
from tests.broker import PATIENCE_S, Listener, needs, until
from tests.dashboard.payloads import ending, finding, head, place, strip
from tests.doubles.pictures import blotches
from tests.doubles.row import WIDTH, Row, some_plants
from tests.doubles.tasks import as_generator, drawn_recording, stand_in

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=1000 * PATIENCE_S)

MARKUP = "<b>12</b>"


@pytest.fixture(scope="module")
def browser():
    program = needs("chromium")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture
def config(broker, tmp_path):
    settings = {"mqtt.broker": broker.url, "mqtt.robot": "r1", "dashboard.port": 0, "service.min_free_mb": 0}
    return load_config(None, settings | {"dashboard.state_dir": tmp_path, "service.state_dir": tmp_path})


@pytest.fixture
def dashboard(config):
    with Dashboard(config) as running:
        yield running


@pytest.fixture
def errors():
    found = []
    yield found
    assert found == []


@pytest.fixture
def page(browser, dashboard, errors):
    with browser.new_context(locale="en-GB") as context:
        page = context.new_page()
        page.set_default_timeout(1000 * PATIENCE_S)
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("request", lambda asked: asked.url.startswith((dashboard.url, "data:")) or errors.append(asked.url))
        page.goto(dashboard.url)
        yield page


@pytest.fixture
def robot(broker, dashboard):
    """A robot that the test speaks for."""
    with Listener(broker.port) as listener:
        listener.send("available", "online", retain=True)
        until(lambda: dashboard.subscriber.fleet.get("r1"))
        yield listener


def tab(page, name):
    page.get_by_role("navigation", name="Views").get_by_role("link", name=name).click()


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def loaded(picture):
    return until(lambda: picture.evaluate("image => image.naturalWidth"))


def test_a_pass_goes_from_the_start_button_to_the_spreadsheet(page, config, tmp_path, monkeypatch):
    expect(page.get_by_text("Waiting for a robot")).to_be_visible()
    row = Row(some_plants(3))
    as_generator(row, monkeypatch)
    with Service(config, drawn_recording(tmp_path / "drive", row, [0.05 * n for n in range(44)]), "simulated"):
        button(page, "Start a pass").click()
        page.get_by_label("Row", exact=True).fill(MARKUP)
        page.get_by_label("Greenhouse").fill("=1+1")
        button(page, "Start").click()
        expect(page.locator(".plant")).to_have_count(3)
        expect(page.get_by_text(f"Last pass: Row {MARKUP}, left side")).to_be_visible()
        expect(page.get_by_text("This drive is simulated.")).to_be_visible()
        assert loaded(page.locator(".camera img")) == WIDTH
        assert loaded(page.locator(".sheet img").first)

    page.locator(".plant", has_text="Plant 2").click()
    expect(page.get_by_role("heading", name="Plant 2")).to_be_visible()
    expect(page.locator("h1")).to_have_text(f"Row {MARKUP}, left side")
    assert loaded(page.locator(".panel .portrait"))
    shown_mm = float(page.locator(".panel .value").first.inner_text().split()[0])

    tab(page, "Export")
    expect(page.locator(".total")).to_have_text("3 plants")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download heads.csv").click()
    rows = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
    assert [(row["row"], row["greenhouse"]) for row in rows] == [(MARKUP, "'=1+1")] * 3
    assert float(rows[1]["stem_diameter_mm"]) == pytest.approx(shown_mm, abs=0.051)
    assert shown_mm == pytest.approx(some_plants(3)[1].diameter_mm, abs=1)


def test_a_fault_is_told_in_words_and_the_pass_can_be_stopped(page, robot):
    robot.send("state", {"state": "fault", "reason": "no frames come; check the cable", "pass": place()})
    expect(page.get_by_role("alert")).to_contain_text("No frames come; check the cable.")
    button(page, "Stop the pass").click()
    (command,) = until(lambda: robot["cmd"])
    assert command["action"] == "stop"
    robot.send("ack", {"id": command["id"], "ok": False, "error": "the service is shutting down"})
    expect(page.get_by_text("The service is shutting down.")).to_be_visible()
    robot.send("available", "offline")
    expect(page.get_by_text("The robot is offline.")).to_be_visible()
    expect(button(page, "Stop the pass")).to_be_hidden()


def test_the_page_says_when_the_broker_or_the_dashboard_is_gone(page, broker, dashboard, errors):
    expect(page.locator(".bar .pill")).to_have_text("Connected")
    broker.kill()
    expect(page.get_by_role("alert")).to_contain_text("No news from the robots.")
    assert errors == []
    dashboard.close()
    expect(page.get_by_role("alert")).to_contain_text("lost contact with the dashboard")
    page.close()
    errors[:] = [error for error in errors if "net::ERR" not in error]


def test_the_mosaic_zooms_and_its_pins_and_gaps_lie_at_their_places(page, robot):
    for x_px in range(-512, 4096, 512):
        robot.send("mosaic", strip(x_px))
    for number in range(1, 8):
        robot.send("heads", head(number, mosaic_xy=[500 * number, 300], stem_diameter_mm=5 if number == 2 else 10))
    robot.send("passes", ending(7, gaps=[{"reason": "glare", "from_m": 1.0, "to_m": 1.5}]))
    tab(page, "Row")
    expect(button(page, "Glare 1.0 to 1.5 m")).to_be_visible()
    odd, following = button(page, "Plant 2, Thin stem"), button(page, "Plant 3")
    odd.click()
    expect(page.locator(".panel")).to_contain_text("Stands out: Thin stem.")

    def left(part):
        return part.evaluate("element => element.offsetLeft")

    assert left(page.locator(".sheet .gap")) == pytest.approx(left(odd), abs=1)
    apart_px = left(following) - left(odd)
    button(page, "Zoom in").click()
    assert until(lambda: left(following) - left(odd) > 1.5 * apart_px)


def test_the_crop_view_follows_the_target_and_its_map_opens_the_row(page, dashboard):
    season.fill(dashboard.store, weeks=4, rows=2, plants=30)
    tab(page, "Crop")
    expect(page.locator("h1")).to_have_text("Week 9, 2026")
    expect(page.locator(".chart .week")).to_have_count(4)
    button(page, "Change the target").click()
    for label, value in (("Stem diameter from", 20), ("Stem diameter to", 25), ("Flowering height to", 300)):
        page.get_by_label(label).fill(str(value))
    button(page, "Save the target").click()
    expect(page.locator(".heading .pill")).to_have_text("Weak")
    chart = page.get_by_role("img", name="Greenhouse map")
    box = chart.bounding_box()
    chart.click(position={"x": box["width"] - 22, "y": box["height"] - 8})
    expect(page.locator("h1")).to_have_text("Row 2, right side")
    expect(page.get_by_role("heading", name="Plant 30")).to_be_visible()


def test_a_scan_folder_is_imported_through_the_page(page, scan_folder):
    tab(page, "Export")
    expect(page.locator(".total")).to_have_text("Nothing is stored yet.")
    page.locator("input[type=file]").set_input_files(scan_folder[0])
    expect(page.get_by_text("Added 3 plants.")).to_be_visible()
    page.get_by_role("link", name="Open the row").click()
    expect(page.locator(".pin")).to_have_count(3)
    assert loaded(page.locator(".sheet img").first)


def test_every_view_copes_with_bare_records_and_fits_a_tablet(page, robot):
    page.set_viewport_size({"width": 768, "height": 1024})
    for name, words in (("Row", "No row has been scanned"), ("Crop", "No measurements yet")):
        tab(page, name)
        expect(page.get_by_text(words)).to_be_visible()
    where = place(row=MARKUP * 7, side="", greenhouse="")
    nothing = dict.fromkeys(("position_m", "stem_diameter_mm", "flowering_height_mm", "thumbnail"))
    robot.send("heads", head(1, where, **nothing))
    robot.send("passes", ending(1, where, gaps=[{"reason": "constructor"}]))
    for name, words in (("Crop", "no positions"), ("Row", "Position not measured"), ("Live", "No picture kept")):
        tab(page, name)
        expect(page.get_by_text(words)).to_be_visible()
        assert not re.search("NaN|undefined|null|Infinity", page.locator("main").inner_html())
        assert page.evaluate("document.documentElement.scrollWidth") == 768


def test_the_page_decodes_masks_as_pycocotools_encodes_them(page):
    mask = np.where(blotches(1, 90, 160).reshape(90, 160) > 128, 255, 0).astype(np.uint8)
    mask[:, 40:100] = 0
    script = "async rle => [...(await import('/static/camera.js')).decodeMask(rle)]"
    assert page.evaluate(script, encode_rle(mask)) == (mask.T.ravel() // 255).tolist()


def test_tasks_chosen_at_the_start_get_their_tabs_views_and_export(page, broker, config, tmp_path, monkeypatch):
    stand_in(monkeypatch)
    row = Row(some_plants(1))
    as_generator(row, monkeypatch)
    drive = drawn_recording(tmp_path / "drive", row, [0.1 * n for n in range(12)])
    with Listener(broker.port) as heard, Service(config, drive):
        button(page, "Start a pass").click()
        page.get_by_label("Row", exact=True).fill(MARKUP)
        page.get_by_label("Tomato heads").uncheck()
        expect(button(page, "Start")).to_be_disabled()
        page.get_by_label("Fruit").check()
        button(page, "Start").click()
        expect(page.get_by_text(re.compile(r"\d fruit, the newest first"))).to_be_visible()
        (summary,) = until(lambda: heard["passes"])
        found = summary["findings"]["fruit"]["count"]
        expect(page.locator(".of-fruit .plant")).to_have_count(found)
    expect(page.get_by_role("navigation", name="Views")).to_have_text(re.compile(r"Crop\s*Fruit\s*Export"))
    tab(page, "Fruit")
    expect(page.locator("h1")).to_have_text(f"Row {MARKUP}, left side")
    assert loaded(page.locator(".of-fruit img").first) == 32
    tab(page, "Row")
    expect(page.get_by_text("No row has been scanned")).to_be_visible()
    tab(page, "Export")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download fruit.csv").click()
    assert len(download.value.path().read_text("utf-8-sig").splitlines()) == 1 + found


def test_the_fruit_view_narrows_to_a_stretch_and_compares_weeks(page, robot):
    for where, count in ((place("p0", time="2026-04-27T09:00:00+02:00"), 4), (place(), 10)):
        for number in range(count):
            robot.send("fruit", finding("fruit", number, where, position_m=number / 5))
        robot.send("passes", ending(0, where, tasks=["fruit"], length_m=2))
    page.goto(f"{page.url}#/fruit?pass_id=p1")
    expect(page.locator(".tile .value")).to_have_text(["10", "5.0", "50 %", "55 mm"])
    expect(page.locator(".rows tbody td small")).to_have_text(["±0.0", "+6", "+3.0", "±0", "+3"])
    page.locator(".stretch").nth(1).click()
    expect(page.get_by_role("heading", name="Pictures from 0.5 to 1 m")).to_be_visible()
    page.get_by_label("Show", exact=True).select_option(label="Green")
    expect(page.locator(".of-fruit .plant")).to_have_text([re.compile(r"Green0\.60 m")])


def test_the_task_views_cope_with_bare_records_and_fit_a_phone(page, robot):
    page.set_viewport_size({"width": 390, "height": 800})
    odd = {"fruit": {"stage": "constructor", "diameter_mm": None}, "net": {"grade": MARKUP}, "cover": {}}
    for task, fields in odd.items():
        where = place(task, row="", side="", greenhouse="")
        robot.send(task, finding(task, 0, where, position_m=None, thumbnail=None, **fields))
        tab(page, task.capitalize())
        expect(page.locator(f".of-{task}")).to_contain_text("No picture kept")
        expect(page.locator(".rows")).to_be_visible()
        assert not re.search("NaN|undefined|null|Infinity|<b>12", page.locator("main").inner_html())
        assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_a_pass_under_the_wrong_name_is_corrected_and_then_removed(page, robot):
    for where in (place("p0", row="7"), place()):
        robot.send("heads", head(1, where))
        robot.send("passes", ending(1, where))
    page.goto(f"{page.url}#/row?pass_id=p1")
    expect(page.locator("h1")).to_have_text("Row 12, left side")
    expect(page.get_by_text("has not ended yet")).to_be_hidden()
    button(page, "Correct").click()
    page.get_by_role("dialog").get_by_label("Row").fill("21")
    button(page, "Save").click()
    expect(page.locator("h1")).to_have_text("Row 21, left side")
    for name in ("Correct", "Remove…", "Remove the pass"):
        button(page, name).click()
    expect(page.locator("h1")).to_have_text("Row 7, left side")
