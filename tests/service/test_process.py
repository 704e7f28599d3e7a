"""`trusscan serve` as systemd runs it: a process of its own, with the real pipeline, on the bundled drive."""

import subprocess
import sys
from contextlib import ExitStack

import pytest

from edge.demo import DRIVE
from edge.publish.scan_files import FILES
from tests.broker import Listener, Mosquitto, until
from tests.service.conftest import START

SLOW_MACHINE_S = 120


def test_kill_9_a_whole_recording_and_sigterm_each_end_their_pass(tmp_path):
    with ExitStack() as stack:
        broker = stack.enter_context(Mosquitto(tmp_path))
        heard = stack.enter_context(Listener(broker.port))

        def serve():
            options = ["--source", DRIVE, "--broker", broker.url, "--robot", "r1", "--state-dir", tmp_path]
            process = stack.enter_context(subprocess.Popen([sys.executable, "-m", "edge", "serve", *options]))
            stack.callback(process.kill)
            until(lambda: heard["available"][-1:] == ["online"], SLOW_MACHINE_S)
            return process

        def start(command_id, row):
            pass_id = heard.answer(START | {"id": command_id, "row": row, "start_position_m": 50})["pass_id"]
            until(lambda: any(mask["pass_id"] == pass_id for mask in heard["masks"]))
            return pass_id

        process = serve()
        start("c1", "killed")
        until(lambda: heard["heads"], SLOW_MACHINE_S)
        process.kill()
        until(lambda: heard["available"][-1] == "offline")

        process = serve()
        whole = start("c2", "whole")
        until(lambda: len(heard["passes"]) == 2, SLOW_MACHINE_S)
        until((tmp_path / "passes" / whole / "pass.json").exists)

        start("c3", "terminated")
        process.terminate()
        assert process.wait(SLOW_MACHINE_S) == 0
        until(lambda: heard["available"][-1] == "offline")

    endings = {summary["row"]: summary["ending"] for summary in heard["passes"]}
    assert endings == {"killed": "interrupted", "whole": "completed", "terminated": "stopped"}
    for summary in heard["passes"]:
        assert summary["heads"] == len({head["id"] for head in heard["heads"] if head["row"] == summary["row"]})
        assert summary["source"] == "recording"
    assert next(mask for mask in heard["masks"] if mask["pass_id"] == whole)["position_m"] == pytest.approx(50)
    assert all((tmp_path / "passes" / whole / name).exists() for name in FILES)
    assert heard["state"][-1]["state"] == "idle"


def test_a_recording_that_is_not_there_is_an_error_at_the_start(trusscan, tmp_path):
    outcome = trusscan("serve", "--source", tmp_path / "absent", "--state-dir", tmp_path)
    assert (outcome.status, "absent does not exist" in outcome.err) == (2, True)
