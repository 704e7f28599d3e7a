"""The page, the JSON that it reads, and the exports."""

import mimetypes
import sqlite3
from typing import Any

from flask import Blueprint, Flask, Response, abort, current_app, request
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json
from werkzeug.exceptions import HTTPException

from edge.dashboard import corrections, crop, export, findings, passes
from edge.dashboard.guard import Guard, add_headers
from edge.dashboard.importer import import_scan
from edge.dashboard.store import Store, revision, used_bytes
from edge.dashboard.subscriber import Subscriber
from edge.errors import TrusscanError
from edge.publish.reasons import reason
from edge.tasks import EXTRA_TASKS, HEADS, TASKS

LARGEST_UPLOAD_BYTES = 1_000_000_000
MOST_UPLOADED_FILES = 30_000  # a picture of each record that a robot keeps pictures of, and the mosaic
LARGEST_REQUEST_BYTES = 65_536  # of any other request
TASK, EXTRA_TASK = (f"<any({', '.join(names)}):task>" for names in (TASKS, EXTRA_TASKS))
NO_BROKER: dict[str, Any] = {"broker": None, "robots": [], "skipped": {"count": 0, "last": ""}, "store_problem": ""}

routes = Blueprint("dashboard", __name__)


def new_app(store: Store, subscriber: Subscriber | None, password: str | None = None) -> Flask:
    mimetypes.add_type("text/javascript", ".js")  # Windows may say text/plain, which a browser will not run
    app = Flask(__name__)
    app.config.update(MAX_CONTENT_LENGTH=LARGEST_UPLOAD_BYTES, MAX_FORM_PARTS=MOST_UPLOADED_FILES)
    app.extensions.update(store=store, subscriber=subscriber)
    app.before_request(Guard(password).admit)
    app.after_request(add_headers)
    for kind in (HTTPException, ValidationError, TrusscanError, sqlite3.Error):
        app.register_error_handler(kind, _refusal)
    app.register_blueprint(routes)
    return app


def _store() -> Store:
    return current_app.extensions["store"]


def _subscriber() -> Subscriber:
    return current_app.extensions["subscriber"] or abort(409, "The dashboard was started without a broker.")


def _json(content: object, status: int = 200) -> Response:
    return Response(to_json(content), status, mimetype="application/json")


def _refusal(error: Exception) -> Response:
    if isinstance(error, HTTPException):
        response = _json({"error": error.description}, error.code or 500)
        response.headers.extend(header for header in error.get_headers() if header[0] != "Content-Type")
        return response
    if isinstance(error, sqlite3.Error):
        return _json({"error": f"The store cannot be used: {error}."}, 503)
    return _json({"error": reason(error)}, 400 if isinstance(error, ValidationError) else 409)


def _body() -> bytes:
    if (request.content_length or 0) > LARGEST_REQUEST_BYTES:
        abort(413, f"The request is longer than {LARGEST_REQUEST_BYTES} bytes.")
    return request.get_data()


def _selection() -> export.Selection:
    if twice := [name for name, values in request.args.lists() if len(values) > 1]:
        abort(400, f"The filter {twice[0]} is given twice.")
    return export.Selection.model_validate(request.args.to_dict())


@routes.get("/")
def page() -> Response:
    return current_app.send_static_file("index.html")


@routes.get("/api/live")
def live() -> Response:
    subscriber = current_app.extensions["subscriber"]
    view = subscriber.view() if subscriber else NO_BROKER
    with _store().reading() as db:
        robots = [robot | {"latest": passes.latest_of_robot(db, robot["name"])} for robot in view["robots"]]
        return _json(view | {"robots": robots, "revision": revision(db), "identity": _store().identity})


@routes.get("/api/preview")
def preview() -> Response:
    robot = _subscriber().fleet.get(request.args["robot"])
    return _json(robot and robot.preview)


@routes.get("/api/places")
def places() -> Response:
    with _store().reading() as db:
        return _json(passes.places(db) | {"store_bytes": used_bytes(db), "max_store_bytes": _store().max_bytes})


@routes.get("/api/pass")
@routes.get(f"/api/{TASK}/pass")
def one_pass(task: str = HEADS) -> Response:
    """By its id, or the newest of a row; null if there is none."""
    with _store().reading() as db:
        if "pass_id" in request.args:
            return _json(passes.pass_view(db, request.args["pass_id"], task))
        found = passes.passes_of_row(db, request.args["greenhouse"], request.args["row"], task)
        return _json(passes.pass_view(db, found[0]["pass_id"], task) if found else None)


@routes.get("/api/crop")
def crop_weeks() -> Response:
    with _store().reading() as db:
        return _json(crop.crop_view(db, request.args["greenhouse"], request.args.get("row"), request.args.get("week")))


@routes.get(f"/api/{EXTRA_TASK}/weeks")
def task_weeks(task: str) -> Response:
    with _store().reading() as db:
        return _json(findings.weeks_view(db, task, request.args["greenhouse"]))


@routes.get("/api/count")
@routes.get(f"/api/{TASK}/count")
def count(task: str = HEADS) -> Response:
    with _store().reading() as db:
        return _json({task: export.count(db, _selection(), task)})


@routes.get(f"/{TASK}.csv")
def table(task: str) -> Response:
    headers = {"Content-Disposition": f"attachment; filename={task}.csv"}
    return Response(export.table(_store(), _selection(), task), mimetype="text/csv", headers=headers)


@routes.get("/pictures/<identity>/<int(max=1000000000000):key>.jpg")
def picture(identity: str, key: int) -> Response:
    """A store never uses a key again, so a browser may keep the picture."""
    with _store().reading() as db:
        found = db.execute("SELECT jpeg FROM pictures WHERE key = ?", (key,)).fetchone()
    if found is None or identity != _store().identity:
        return Response(status=204)  # a strip that has been replaced since the page asked
    return Response(found[0], mimetype="image/jpeg", headers={"Cache-Control": "private, max-age=31536000, immutable"})


class _Order(BaseModel):
    robot: str
    command: dict[str, Any]


class _OnePass(BaseModel):
    pass_id: str


class _Move(_OnePass):
    place: corrections.Place


class _NewTarget(BaseModel):
    greenhouse: str
    target: crop.Target


@routes.post("/api/command")
def command() -> Response:
    """A robot that says no, or nothing, is an ordinary answer."""
    order = _Order.model_validate_json(_body())
    try:
        return _json(_subscriber().command(order.robot, order.command))
    except TrusscanError as error:
        return _json({"ok": False, "error": str(error)})


@routes.post("/api/target")
def target() -> Response:
    new = _NewTarget.model_validate_json(_body())
    with _store().writing() as db:
        crop.set_target(db, new.greenhouse, new.target)
    return _json(new.target)


@routes.post("/api/move")
def move() -> Response:
    wanted = _Move.model_validate_json(_body())
    with _store().writing() as db:
        corrections.move_pass(db, wanted.pass_id, wanted.place)
    return _json(wanted)


@routes.post("/api/remove")
def remove() -> Response:
    wanted = _OnePass.model_validate_json(_body())
    with _store().writing() as db:
        corrections.remove_pass(db, wanted.pass_id)
    return _json(wanted)


@routes.post("/api/import")
def upload() -> Response:
    """Each part is one file of a scan's folder, under its path in that folder."""

    def read(name: str, most_bytes: int) -> bytes | None:
        return request.files[name].read(most_bytes) if name in request.files else None

    return _json(import_scan(_store(), read, "the chosen folder"))
