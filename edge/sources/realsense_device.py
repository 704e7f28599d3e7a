"""Chooses a RealSense camera and its modes, and keeps its exposure short."""

import logging
from collections.abc import Iterable
from typing import Any

import numpy as np

from edge.config.service import CameraSettings
from edge.errors import TrusscanError
from edge.sources.realsense import TO_BGR, sdk, streams

log = logging.getLogger(__name__)

USB2_ADVICE = "It is connected as USB {usb}: use a USB 3 cable and port, with no hub, and plug it in quickly."


def info(device: Any, name: str) -> str:
    """Such as serial_number; empty if the device does not say."""
    key = getattr(sdk().camera_info, name)
    return device.get_info(key) if device.supports(key) else ""


def choose_device(devices: Iterable[Any], serial: str | None) -> Any:
    cameras = {info(device, "serial_number"): device for device in devices if streams(device, "color")}
    found = ", ".join(cameras)
    if not cameras:
        raise TrusscanError("No RealSense camera is found. Check its cable, and the udev rule that gives access to it.")
    if serial is None and len(cameras) > 1:
        raise TrusscanError(f"Several cameras are plugged in ({found}). Choose one with camera.serial.")
    for number, device in cameras.items():
        if serial is None or number.lstrip("0") == serial.strip().lstrip("0"):  # TOML numbers lose leading zeros
            return device
    raise TrusscanError(f"No camera has the serial number {serial}; found {found}. Check camera.serial.")


def choose_modes(device: Any, settings: CameraSettings) -> list[tuple[Any, Any]]:
    """The sensor and profile for colour, then for depth if it is wanted."""
    chosen = [_mode(device, "color", (settings.width, settings.height, settings.fps))]
    if settings.depth:
        chosen.append(_mode(device, "depth", (settings.depth_width, settings.depth_height, settings.fps)))
    return chosen


def by_sensor(chosen: list[tuple[Any, Any]]) -> list[tuple[Any, list[Any]]]:
    """Each sensor once, with its profiles: a D405 has one sensor for colour and depth."""
    sensors: dict[str, tuple[Any, list[Any]]] = {}
    for sensor, profile in chosen:
        sensors.setdefault(info(sensor, "name"), (sensor, []))[1].append(profile)
    return list(sensors.values())


def _mode(device: Any, kind: str, wanted: tuple[int, int, int]) -> tuple[Any, Any]:
    offers = streams(device, kind)
    fitting = [offer for offer in offers if _size(offer[1]) == wanted]
    if fitting:  # the camera sends YUYV; in that form, frames that are dropped are never converted
        return min(fitting, key=lambda offer: ["yuyv", *TO_BGR, "z16"].index(offer[1].format().name))
    usb = info(device, "usb_type_descriptor")
    advice = USB2_ADVICE.format(usb=usb) if usb.startswith("2") else "Choose one in [camera]."
    modes = ", ".join("{}x{}@{}".format(*size) for size in sorted({_size(p) for _, p in offers}, reverse=True))
    stream = "colour" if kind == "color" else kind
    raise TrusscanError(
        "The camera has no {} mode {}x{}@{}. {} On offer: {}.".format(stream, *wanted, advice, modes or "none")
    )


def _size(profile: Any) -> tuple[int, int, int]:
    return profile.width(), profile.height(), profile.fps()


def try_option(sensor: Any, name: str, value: float) -> None:
    """Sets it within its range, if this sensor and its firmware have it."""
    option = getattr(sdk().option, name)
    try:
        if sensor.supports(option):
            limits = sensor.get_option_range(option)
            sensor.set_option(option, min(max(value, limits.min), limits.max))
    except RuntimeError as error:
        log.debug("The camera refused %s = %s: %s", name, value, error)


class Exposure:
    """Automatic exposure with a ceiling, which the D435's colour sensor lacks: past the ceiling, gain rises instead."""

    TARGET, TOLERANCE = 110, 20  # mean level; within the tolerance nothing moves, so the mosaic has no bands
    EVERY_S = 0.25  # a new setting shows a few frames later
    GAIN_STEPS = 16

    def __init__(self, sensor: Any, longest_ms: float) -> None:
        options = sdk().option
        self._sensor, self._next_s = sensor, 0.0
        self._manual = sensor.supports(options.exposure) and sensor.supports(options.gain)
        if self._manual:
            units_a_ms = 1000 if sensor.supports(options.depth_units) else 10  # UVC counts tenths of a millisecond
            self._exposure = self._longest = longest_ms * units_a_ms
            self._gains = sensor.get_option_range(options.gain)
            self._gain = self._gains.min
            try_option(sensor, "enable_auto_exposure", 0)
            self._apply()

    def follow(self, picture: Any, now_s: float) -> None:
        if not self._manual or now_s < self._next_s:
            return
        self._next_s = now_s + self.EVERY_S
        sample = np.asanyarray(picture.get_data())[::16, ::16]
        if sample.dtype == np.uint16:  # luma and chroma, a byte each
            sample = sample >> 8 if picture.get_profile().format().name == "uyvy" else sample & 255
        level = float(np.atleast_3d(sample)[..., :3].mean())
        if abs(level - self.TARGET) <= self.TOLERANCE:
            return
        wanted = min(self.TARGET / max(level, 1), 2)
        gain_step = (self._gains.max - self._gains.min) / self.GAIN_STEPS
        if (wanted > 1 and self._exposure >= self._longest) or (wanted < 1 and self._gain > self._gains.min):
            self._gain = min(max(self._gain + gain_step * float(np.log2(wanted)), self._gains.min), self._gains.max)
        else:
            self._exposure = min(max(self._exposure * wanted, 1), self._longest)
        self._apply()

    def _apply(self) -> None:
        try_option(self._sensor, "exposure", int(self._exposure))
        try_option(self._sensor, "gain", round(self._gain))
