"""Files that only save time. Each ends in its checksum, so that one cut off by a power loss is known and made again."""

import hashlib
import os
import threading
from pathlib import Path

import platformdirs

CHECKSUM_BYTES = hashlib.sha256().digest_size


def cache_folder(configured: Path | None) -> Path:
    """systemd names a service's own cache folder in CACHE_DIRECTORY."""
    return configured or Path(os.environ.get("CACHE_DIRECTORY") or platformdirs.user_cache_dir("trusscan"))


def read_sealed(path: Path) -> bytes | None:
    """None if the file is missing, unreadable or damaged."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    content, checksum = stored[:-CHECKSUM_BYTES], stored[-CHECKSUM_BYTES:]
    return content if hashlib.sha256(content).digest() == checksum else None


def write_sealed(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(f".{os.getpid()}.{threading.get_ident()}.part")
    try:
        unfinished.write_bytes(content + hashlib.sha256(content).digest())
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
