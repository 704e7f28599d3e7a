"""Who may ask: the password, and the rules that keep other web sites out."""

import hmac
import ipaddress
import re
import threading
import time
from pathlib import Path

from flask import Response, abort, request
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Unauthorized

from edge.config.dashboard import DashboardSettings
from edge.errors import UsageError

SHORTEST_PASSWORD = 8
WRONG_PASSWORD_S = 0.25  # taken in turn, which allows four guesses a second
# A browser sends this header to another site only if that site agrees, which the dashboard never does.
OWN_PAGE_HEADER = "X-Trusscan"
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def password_for(settings: DashboardSettings) -> str | None:
    """None only where the page cannot be reached from another machine."""
    if settings.password_file:
        return _read_password(settings.password_file)
    if not is_loopback(settings.host):
        raise UsageError(
            f"Listening on {settings.host} needs a password, since others could drive the robots. "
            "Put one in a file, and give --password-file FILE or set dashboard.password_file."
        )
    return None


def _read_password(path: Path) -> str:
    try:
        password = path.read_text(encoding="utf-8-sig").strip()
    except (OSError, UnicodeDecodeError) as error:
        cause = getattr(error, "strerror", "it is not UTF-8 text")
        raise UsageError(f"Cannot read dashboard.password_file {path}: {cause}.") from None
    if len(password) < SHORTEST_PASSWORD or not password.isprintable():
        raise UsageError(f"The password in {path} must be one line of at least {SHORTEST_PASSWORD} characters.")
    return password


class Guard:
    def __init__(self, password: str | None) -> None:
        self._password = password
        self._turn = threading.Lock()

    def admit(self) -> None:
        if self._password:
            self._check_password(self._password)
        elif not is_loopback(re.sub(r":\d+$", "", request.host)):  # a site can point its own name at 127.0.0.1
            abort(403, "Without a password, the dashboard answers only to localhost and 127.0.0.1.")
        if request.method not in ("GET", "HEAD") and not _from_own_page():
            abort(403, f"A change must come from the dashboard's own page, with the header {OWN_PAGE_HEADER}.")

    def _check_password(self, password: str) -> None:
        if given := request.authorization:
            with self._turn:
                if hmac.compare_digest((given.password or "").encode(), password.encode()):
                    return
                time.sleep(WRONG_PASSWORD_S)
        challenge = WWWAuthenticate("basic", {"realm": "trusscan", "charset": "UTF-8"})
        raise Unauthorized("The dashboard needs its password, with any user name.", www_authenticate=challenge)


def _from_own_page() -> bool:
    if OWN_PAGE_HEADER not in request.headers:
        return False
    if site := request.headers.get("Sec-Fetch-Site"):  # right behind a proxy too, but sent only to https and loopback
        return site == "same-origin"
    return request.origin is None or request.origin.partition("://")[2] == request.host


def add_headers(response: Response) -> Response:
    response.headers.update(HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response
