"""Through Flask's test client, which opens no socket."""

import pytest

from edge.config.dashboard import DashboardSettings
from edge.dashboard.guard import password_for
from edge.dashboard.web import new_app
from edge.errors import UsageError

OWN = {"X-Trusscan": "1"}


@pytest.mark.parametrize("path", ["command", "target", "import"])
@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"Origin": "http://other.example"},
        OWN | {"Origin": "http://other.example"},
        OWN | {"Origin": "http://localhost:9"},
        OWN | {"Origin": "null"},
        OWN | {"Sec-Fetch-Site": "same-site"},
        OWN | {"Host": "other.example", "Origin": "http://other.example", "Sec-Fetch-Site": "same-origin"},
    ],
)
def test_another_site_can_change_nothing(desk, path, headers):
    order = {"robot": "r1", "command": {"action": "stop"}}
    assert desk.client.post(f"/api/{path}", json=order, headers=headers).status_code == 403


def test_another_site_gets_no_leave_to_send_the_header_or_to_frame_the_page(desk):
    asked = desk.client.options("/api/command", headers={"Origin": "http://other.example"})
    assert not [name for name, _ in asked.headers if name.startswith("Access-Control")]
    with desk.client.get("/") as page:
        assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    ("host", "status"),
    [("127.0.0.1:8080", 200), ("LOCALHOST", 200), ("[::1]:8080", 200), ("127.0.0.1.example", 403), ("a.example", 403)],
)
def test_without_a_password_only_loopback_names_are_answered(desk, host, status):
    assert desk.client.get("/api/live", headers={"Host": host}).status_code == status


@pytest.mark.parametrize("path", ["/", "/heads.csv", "/api/live", "/static/app.js", "/pictures/x/1.jpg"])
def test_a_password_guards_every_path(desk, path, monkeypatch):
    monkeypatch.setattr("edge.dashboard.guard.WRONG_PASSWORD_S", 0)
    client, host = new_app(desk.store, None, "tomätoes").test_client(), {"Host": "office.example"}
    assert client.get(path, headers=host).headers["WWW-Authenticate"].startswith("Basic")
    assert client.get(path, headers=host, auth=("grower", "potatoes")).status_code == 401
    with client.get(path, headers=host, auth=("grower", "tomätoes")) as admitted:
        assert admitted.status_code in (200, 204)


def test_loopback_is_the_default_and_any_other_address_needs_a_password():
    assert DashboardSettings().host == "127.0.0.1"
    assert password_for(DashboardSettings()) is None
    for host in ("0.0.0.0", "::", "0", "192.0.2.7", "office.example"):
        with pytest.raises(UsageError, match="needs a password"):
            password_for(DashboardSettings(host=host))


def test_the_password_file_is_read_as_editors_save_it(tmp_path):
    settings = DashboardSettings(password_file=tmp_path / "password")
    settings.password_file.write_bytes(b"\xef\xbb\xbfripe tomato\r\n\r\n")
    assert password_for(settings) == "ripe tomato"
    for content in (b"", b"short", b"two long\nlines", "ripe tomato".encode("utf-16")):
        settings.password_file.write_bytes(content)
        with pytest.raises(UsageError, match="password"):
            password_for(settings)
