"""Reads saved agents: a zip with a manifest beside the table's arrays or the network's members."""

import json
from os import PathLike
from typing import Any
from zipfile import ZipFile

from ..core.making import make_game
from .agent import FORMAT_VERSION, MANIFEST, Agent, Point, Training
from .sb3.network import ALGORITHMS, NetworkAgent
from .tabular.q_table import TableAgent


class _NewerFormatError(ValueError):
    pass


def load(path: str | PathLike[str]) -> Agent:
    """Read a saved agent or a plain Stable-Baselines3 zip.

    Tables hold no pickles. Networks do, so load only those you trust.
    """
    with open(path, "rb") as file:
        try:
            with ZipFile(file) as archive:
                return _read(archive)
        except (ImportError, _NewerFormatError):
            raise
        except Exception as error:  # Zip, JSON, NumPy and pickle each fail in ways of their own.
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            raise ValueError(f"{path} is damaged or is not a saved agent: {cause}") from error


def _read(archive: ZipFile) -> Agent:
    if damaged := archive.testzip():
        raise ValueError(f"{damaged} fails its checksum")
    if MANIFEST not in archive.namelist():
        if "data" not in archive.namelist():
            raise ValueError(f"it holds neither {MANIFEST} nor a Stable-Baselines3 model")
        return NetworkAgent.read_from(archive, None)

    manifest: dict[str, Any] = json.loads(archive.read(MANIFEST))
    if manifest["format"] != FORMAT_VERSION:
        raise _NewerFormatError(
            f"{archive.filename} has format {manifest['format']!r}, and this knowwhen reads "
            f"format {FORMAT_VERSION}; upgrade knowwhen"
        )
    game = make_game(manifest["game"], manifest["options"])
    # By what the file holds and not by what it claims, so that a table is never unpickled.
    is_table = "keys.npy" in archive.namelist() or manifest["learner"] not in ALGORITHMS
    agent = (TableAgent if is_table else NetworkAgent).read_from(archive, game)
    agent.name = manifest["learner"]
    curve = [Point(**point) for point in manifest["curve"]]
    agent.training = Training(manifest["seed"], manifest["steps"], curve)
    return agent
