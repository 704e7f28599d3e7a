"""A store with a subscriber and a web client that need no sockets, and a running dashboard that uses them."""

import csv
import io
import json
from contextlib import closing

import pytest

from edge.config.service import MqttSettings
from edge.dashboard.store import Store
from edge.dashboard.subscriber import Subscriber
from edge.dashboard.web import new_app
from edge.publish.mqtt import Incoming
from tests.broker import Mosquitto


class Desk:
    """Messages go straight to the subscriber, which never connects."""

    def __init__(self, store):
        self.store = store
        self.subscriber = Subscriber(MqttSettings(broker="mqtt://127.0.0.1:1"), store)
        self.client = new_app(store, self.subscriber).test_client()

    def hear(self, leaf, *payloads, robot="r1"):
        for payload in payloads:
            body = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
            self.subscriber.receive(Incoming(f"trusscan/{robot}/{leaf}", body, False))

    def api(self, name, **query):
        response = self.client.get(f"/api/{name}", query_string=query)
        assert response.status_code == 200, response.text
        return response.json

    def post(self, name, **content):
        return self.client.post(f"/api/{name}", json=content, headers={"X-Trusscan": "1"})

    def csv(self, **query):
        text = self.client.get("/heads.csv", query_string=query).data.decode("utf-8-sig")
        return list(csv.DictReader(io.StringIO(text, newline="")))


@pytest.fixture
def desk(tmp_path):
    with closing(Store(tmp_path / "state", max_gb=1)) as store:
        yield Desk(store)


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as running:
        yield running


@pytest.fixture(scope="session")
def scan_folder(tmp_path_factory):
    """What `scan` writes for a drawn row of three plants, and the steps that a robot would have published."""
    from edge.measure.records import PassInfo
    from edge.publish.scan_files import ScanWriter
    from tests.doubles.row import Row, some_plants

    out, row = tmp_path_factory.mktemp("scan"), Row(some_plants(3))
    info = PassInfo(greenhouse="A", row="12", side="left")
    scanned = row.scan(row.drive([0.06 * n for n in range(40)]), info=info, mosaic_dir=out / "mosaic")
    writer = ScanWriter(out)
    writer.add(scanned.plants)
    writer.finish(scanned.summary, out / "mosaic")
    return out, scanned
