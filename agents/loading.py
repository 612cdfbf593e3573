"""Reads saved agents: a zip with a manifest beside the table's arrays or the network's members."""

from os import PathLike, fspath
from os.path import isfile
from zipfile import ZipFile

from ..core.adapters.views import view_of
from .agent import Agent
from .manifest import MANIFEST, NewerFormatError, SavedGame, read_manifest
from .sb3.network import ALGORITHMS, NetworkAgent
from .tabular.q_table import TableAgent
from .translated import translated


def load(path: str | PathLike[str]) -> Agent:
    """Reads a saved agent or a plain Stable-Baselines3 zip.

    Tables hold no pickles. Networks do, so load only those you trust. The code of your own game is
    not in the file, and is never run by loading.

    Args:
        path: A file that `agent.save` or a Stable-Baselines3 model's `save` wrote. As in
            Stable-Baselines3, its ".zip" may be left out.

    Returns:
        An agent, with `act`, `predict` and `reset`.

    Raises:
        ValueError: If the file is damaged, or comes from a newer version of knowwhen.

    Example:
        >>> train("sarsa", "MontyHall-v0", seed=0, steps=20_000).save("monty.zip")
        >>> evaluate(load("monty.zip"), "MontyHall-v0").regret
        0.0
    """
    if not isfile(path) and isfile(zipped := f"{fspath(path)}.zip"):
        path = zipped
    with open(path, "rb") as file:
        try:
            with ZipFile(file) as archive:
                return _read(archive)
        except (ImportError, NewerFormatError):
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

    learner, game, training, features = read_manifest(archive)
    agent: Agent
    # A file that holds a table is never unpickled, whatever learner its manifest names.
    if "keys.npy" in archive.namelist() or learner not in ALGORITHMS:
        agent = TableAgent.read_from(archive, game, features)
    else:
        agent = NetworkAgent.read_from(archive, game)
    agent.name, agent.training, agent.features = learner, training, features
    if isinstance(game, SavedGame):  # It cannot convert observations, so that waits for an env.
        return agent
    return translated(agent, view_of(game, training.observation))
