"""Hashes, by which a stored result is known to come from the same code."""

import hashlib

from ..code.libraries import OWN_FOLDERS


def digest(*parts: object) -> str:
    hashed = hashlib.sha256()
    for part in parts:
        content = part if isinstance(part, bytes) else repr(part).encode(errors="backslashreplace")
        hashed.update(hashlib.sha256(content).digest())
    return hashed.hexdigest()[:32]


def own_fingerprint() -> str:
    """Of knowwhen's own source."""
    paths = sorted(path for folder in OWN_FOLDERS for path in folder.rglob("*.py"))
    return digest(*(path.read_bytes() for path in paths))
