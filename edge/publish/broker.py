"""From the [mqtt] settings to a client that is ready to connect, and from its failures to plain words."""

import os
import socket
import ssl
from pathlib import Path
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client, MQTTv311, WebsocketConnectionError
from paho.mqtt.enums import CallbackAPIVersion

from edge.config.service import DEFAULT_PORTS, MqttSettings
from edge.errors import UsageError
from edge.publish.connection import CONNECT_TIMEOUT_S, BoundedClient

PASSWORD_CREDENTIAL = "mqtt-password"


class Broker:
    """Reads the password and certificates at once, so that a wrong path is a UsageError at the start."""

    def __init__(self, settings: MqttSettings) -> None:
        if settings.broker is None:
            raise UsageError("No broker is set. Give --broker URL, or set mqtt.broker.")
        url = urlsplit(settings.broker)
        self.host = url.hostname or ""
        self.port = url.port or DEFAULT_PORTS[url.scheme]
        self.address = f"{url.scheme}://{url.netloc.rpartition('@')[2]}"  # safe to show
        self.keepalive_s = settings.keepalive_s
        self._websocket_path = (url.path or "/mqtt") if url.scheme in ("ws", "wss") else None
        self._tls = _tls_context(settings) if url.scheme in ("mqtts", "wss") else None
        self._username = unquote(url.username) if url.username else settings.username
        self._password = unquote(url.password) if url.password else _read_password(settings)
        if self._password and not self._username:
            raise UsageError("There is a password for the broker, but mqtt.username is not set.")

    def new_client(self, client_id: str, clean_session: bool) -> Client:
        """A client for one connection: paho's own reconnection hides why it failed, and resends stale messages."""
        client = BoundedClient(
            CallbackAPIVersion.VERSION2,
            client_id,
            clean_session=clean_session,
            protocol=MQTTv311,
            transport="websockets" if self._websocket_path else "tcp",
            reconnect_on_failure=False,
        )
        client.connect_timeout = CONNECT_TIMEOUT_S
        if self._websocket_path:
            client.ws_set_options(self._websocket_path)
        if self._tls:
            client.tls_set_context(self._tls)
        if self._username:
            client.username_pw_set(self._username, self._password)
        return client

    def explain(self, error: Exception) -> str:
        """Why a connection could not be opened, and what to try."""
        if isinstance(error, ssl.SSLCertVerificationError):
            return (
                f"The certificate of the broker {self.address} is not trusted: {error.verify_message.rstrip('.')}. "
                "Check mqtt.ca_file, the host name in mqtt.broker and this machine's clock."
            )
        if isinstance(error, ssl.SSLError):
            return f"TLS with the broker {self.address} failed: {error.reason}. Check the port and mqtt.cert_file."
        if isinstance(error, WebsocketConnectionError):
            return f"The broker {self.address} does not answer as a websocket. Check the port and the path."
        if isinstance(error, socket.gaierror):
            return f"Cannot reach the broker {self.address}: its host name is unknown. Check mqtt.broker."
        cause = getattr(error, "strerror", None) or error
        if isinstance(error, ConnectionRefusedError):  # "refused" is kept for a broker that says no
            cause = "nothing listens on that port"
        return f"Cannot reach the broker {self.address}: {cause}. Check that it runs, and the network."

    def explain_refusal(self, reason: object) -> str:
        return f"The broker {self.address} refused the connection: {reason}. Check mqtt.username and the password."

    def explain_silence(self) -> str:
        cure = "a client certificate (mqtt.cert_file)" if self._tls else "TLS (mqtts://) or a websocket (ws://)"
        return f"The broker {self.address} did not accept the connection. The port may need {cure}."


def _read_password(settings: MqttSettings) -> str | None:
    path = settings.password_file
    if path is None:
        folder = os.environ.get("CREDENTIALS_DIRECTORY")
        if not folder or not Path(folder, PASSWORD_CREDENTIAL).exists():
            return None
        path = Path(folder, PASSWORD_CREDENTIAL)
    try:
        return path.read_text(encoding="utf-8-sig").strip("\r\n") or None
    except (OSError, UnicodeDecodeError) as error:
        cause = getattr(error, "strerror", "it is not UTF-8 text")
        raise UsageError(f"Cannot read mqtt.password_file {path}: {cause}.") from None


def _tls_context(settings: MqttSettings) -> ssl.SSLContext:
    """Always verifies the broker's certificate and host name."""
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
    except OSError as error:
        raise UsageError(f"Cannot use mqtt.ca_file {settings.ca_file}: {error.strerror}.") from None
    if settings.cert_file:
        try:
            context.load_cert_chain(settings.cert_file, settings.key_file, password="")  # never prompt
        except OSError as error:
            raise UsageError(
                f"Cannot use mqtt.cert_file {settings.cert_file} with mqtt.key_file {settings.key_file}: "
                f"{error.strerror}. Both must be readable PEM files that match, the key without a passphrase."
            ) from None
    return context
