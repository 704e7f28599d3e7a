import os
import re
import subprocess
from pathlib import Path

import pytest

from edge.config import load_config
from edge.service.live_pass import to_robot
from tests.broker import needs

FOLDER = Path(__file__).parents[2] / "systemd"
UNIT = FOLDER / "trusscan.service"
CHANGES_THE_SYSTEM = ("apt-get", "useradd", "usermod", "udevadm", "systemctl")


def test_the_unit_verifies():
    run = subprocess.run([needs("systemd-analyze"), "verify", "--recursive-errors=no", UNIT], capture_output=True)
    assert run.returncode == 0
    assert b"trusscan" not in run.stderr


def test_the_units_exposure_is_at_most_3():
    command = [needs("systemd-analyze"), "security", "--offline=true", "--threshold=30", UNIT]
    assert subprocess.run(command, capture_output=True).returncode == 0


def test_the_example_configuration_loads_as_it_is_and_with_every_example_filled_in(tmp_path):
    assert load_config(FOLDER / "trusscan.toml").backend == "tensorrt"
    filled = tmp_path / "filled.toml"
    filled.write_text(re.sub(r"(?m)^# (\w+ = )", r"\1", (FOLDER / "trusscan.toml").read_text()))
    config = load_config(filled)
    assert config.service.start_at_boot
    # Its camera looks to the robot's left: 0.6 m ahead of it, 0.1 m to its right and 0.05 m up.
    assert to_robot((0.1, -0.05, 0.6), config.target) == pytest.approx([0.3, 0.75, 2.65])


@pytest.fixture
def install(tmp_path):
    """Runs the installer into a folder; the programs that would change this machine only note their arguments."""
    root, programs, calls = tmp_path / "root", tmp_path / "bin", tmp_path / "calls"
    note = f'echo "$(basename "$0") $*" >> {calls}'
    scripts = dict.fromkeys((*CHANGES_THE_SYSTEM, "pip", "jtop"), note) | {
        "id": "echo 0",
        "getent": f'[ "$2" = video ] || {{ [ "$1" = passwd ] && grep -q useradd {calls}; }}',
        "python3": f'[ "$1" = -c ] && exit 1; {note}; mkdir -p "$4/bin"; cp {programs}/{{pip,jtop}} "$4/bin"',
        "install": f'a=(); while (($#)); do case $1 in -o|-g) shift;; *) a+=("$1");; esac; shift; done\n'
        f'{needs("install")} "${{a[@]}}"',
    }
    programs.mkdir()
    (root / "etc").mkdir(parents=True)
    for name, body in scripts.items():
        (programs / name).write_text(f"#!/usr/bin/env bash\n{body}\n")
        (programs / name).chmod(0o755)

    def run(release):
        (root / "etc/nv_tegra_release").write_text(f"# R{release} (release), REVISION: 4.3, BOARD: generic\n")
        environment = {"PATH": f"{programs}:{os.environ['PATH']}", "DESTDIR": str(root)}
        done = subprocess.run([FOLDER / "install.sh"], env=environment, capture_output=True, text=True)
        return done, root, calls.read_text() if calls.exists() else ""

    return run


@pytest.mark.parametrize("release", [36, 38])
def test_a_second_installation_keeps_the_configuration_and_the_password(install, release):
    done, root, _ = install(release)
    assert done.returncode == 0, done.stderr
    assert (root / "etc/trusscan/mqtt-password").stat().st_mode & 0o777 == 0o640
    for name in ("trusscan.toml", "mqtt-password"):
        (root / "etc/trusscan" / name).write_text("mine")
    done, _, calls = install(release)
    assert done.returncode == 0, done.stderr
    assert [file.read_text() for file in (root / "etc/trusscan").iterdir()] == ["mine", "mine"]
    assert (root / "etc/systemd/system/trusscan.service").read_text() == UNIT.read_text()
    assert (calls.count("useradd"), calls.count("--system-site-packages"), calls.count("[camera,jetson]")) == (1, 1, 2)
    assert "--groups video" in calls and "--groups jtop" not in calls
    assert (root / "usr/local/bin/jtop").resolve() == root / "opt/trusscan/bin/jtop"
    assert calls.count("jtop --install-service") == 1
    assert calls.index("jtop --install-service") < calls.index("usermod")  # it makes the group that the user joins


def test_jetpack_5_is_refused_before_anything_changes(install):
    done, _, calls = install(35)
    assert (done.returncode, calls) == (1, "")
    assert "JetPack 6" in done.stderr
