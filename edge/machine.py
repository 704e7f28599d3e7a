"""What kind of computer this is."""

import os
import platform
from contextlib import suppress
from pathlib import Path

CPUS = Path("/sys/devices/system/cpu")
JETSON_RELEASE = Path("/etc/nv_tegra_release")


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def has_cores_switched_off() -> bool:
    """As a Jetson has in its lower power modes."""
    with suppress(OSError):
        return (CPUS / "online").read_text() != (CPUS / "present").read_text()
    return False


def on_jetson() -> bool:
    return JETSON_RELEASE.exists() or "tegra" in platform.release()


def machine_name() -> str:
    """A Jetson's device tree names the board; elsewhere Linux names the processor."""
    with suppress(OSError):
        return Path("/proc/device-tree/model").read_text().strip("\0\n")
    with suppress(OSError, IndexError):
        return Path("/proc/cpuinfo").read_text().split("model name\t: ")[1].splitlines()[0]
    return platform.processor() or platform.machine()


def system_name() -> str:
    """With the release of Jetson Linux, which decides those of CUDA and TensorRT."""
    with suppress(OSError, IndexError):
        return f"{platform.platform()}, Jetson Linux {JETSON_RELEASE.read_text().splitlines()[0].lstrip('# ')}"
    return platform.platform()
