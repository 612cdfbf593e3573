"""The JSON manifest in a saved agent, which records its learner, its game and its training."""

import json
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple
from zipfile import ZipFile

import gymnasium as gym

from ..core import spaces
from ..core.game import Game
from ..core.making import make_game
from ..core.outline import GameOutline, Identity
from ..core.registry import REGISTRY
from .features import PLAIN

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MANIFEST = "knowwhen.json"
_PLOT_TRAINING = "knowwhen.evaluation.learning_plots:plot_training"  # Imported when first needed.
OWN_GAME_FORMAT, OTHER_GAME_FORMAT, FEATURES_FORMAT = 1, 2, 3
_SETTINGS = "max_episode_steps", "observation", "wrappers"  # Each is saved only if it was set.


class Point(NamedTuple):
    """A policy's grade after some steps of training."""

    steps: int
    value: float
    low: float
    high: float
    exact: bool
    stats: dict[str, float]


class CurveContext(NamedTuple):
    """The title and the optimum for a plot of the learning curve, so that drawing needs no env."""

    title: str
    optimum: float | None
    counts_wins: bool  # Whether the value is a chance of winning.


@dataclass
class Training:
    """How an agent was trained. It is the agent's `training`, and is saved with it.

    Attributes:
        seed: The seed that repeats the run.
        steps: How many steps it played.
        curve: The grades of its greedy policy as it trained. Each point has `steps`, `value`,
            `low`, `high`, `exact` and `stats`.
        mean_return: What a table earned per episode while it learned, exploring included.
            It is None for a network.

    Example:
        >>> training = train("sarsa", "MontyHall-v0", seed=0, steps=20_000).training
        >>> training.seed, round(training.curve[-1].value, 4)
        (0, 0.6667)
    """

    seed: int
    steps: int = 0
    curve: list[Point] = field(default_factory=list)
    time_limit: int | None = None
    observation: str | None = None  # The env's setting of that name.
    wrappers: tuple[str, ...] = ()  # Those that changed its observations or actions.
    untrained_value: float | None = None  # A table's exact value before its first step.
    context: CurveContext | None = None
    mean_return: float | None = None

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draws the learning curve on these Matplotlib axes, or on new ones, and returns them."""
        return resolve_name(_PLOT_TRAINING)(self, ax)  # type: ignore[no-any-return]


class NewerFormatError(ValueError):
    """The file was saved by a newer version of knowwhen."""


class SavedGame(GameOutline):
    """Stands in for a game that is not knowwhen's own, or for one that was seen through wrappers.

    Loading must not run the code of either.
    """

    @property
    def has_all_options(self) -> bool:
        """False if some option could be saved only as its `repr`."""
        return '{"repr":' not in json.dumps(self.options)

    def _is_continuous(self) -> bool:
        return False  # If a table was saved, it could hold the observations.


def write_manifest(
    archive: ZipFile, learner: str, game: Game, training: Training, features: str
) -> None:
    """Adds the manifest, in the oldest format that can describe this agent."""
    is_registered = game.id in REGISTRY and type(game) not in (GameOutline, SavedGame)
    manifest = {
        "format": OWN_GAME_FORMAT if is_registered else OTHER_GAME_FORMAT,
        "learner": learner,
        "game": game.id,
        "options": {name: _as_json(value) for name, value in game.options.items()},
        "seed": training.seed,
        "steps": training.steps,
        "curve": [point._asdict() for point in training.curve],
    }
    settings = training.time_limit, training.observation, training.wrappers
    manifest |= {name: value for name, value in zip(_SETTINGS, settings, strict=True) if value}
    if training.mean_return is not None:
        manifest["mean_return"] = training.mean_return
    if training.context:
        manifest["context"] = training.context._asdict()
        manifest["untrained_value"] = training.untrained_value
    if not is_registered:
        manifest |= {"changed_options": [*game.changed_options], "layout": game.layout}
        if isinstance(game.observation_space, spaces.ARRAY_SPACES) and game.actions:
            space = spaces.to_json(game.observation_space)
            manifest |= {"observation_space": space, "actions": game.actions}
    if features != PLAIN:  # Earlier versions would misread a table, or lack a network's class.
        manifest |= {"format": FEATURES_FORMAT, "features": features}
    archive.writestr(MANIFEST, json.dumps(manifest, indent=1))


def _as_json(option: Any) -> Any:
    """Converts an option for JSON. What JSON cannot hold is kept as text, under the key "repr"."""
    if hasattr(option, "tolist"):
        option = option.tolist()
    if isinstance(option, list | tuple):
        return [_as_json(part) for part in option]
    return option if isinstance(option, str | int | float | None) else {"repr": repr(option)}


def read_manifest(archive: ZipFile) -> tuple[str, Game, Training, str]:
    """Returns the learner's name, the game, the training record and the features."""
    manifest = json.loads(archive.read(MANIFEST))
    if manifest["format"] not in (OWN_GAME_FORMAT, OTHER_GAME_FORMAT, FEATURES_FORMAT):
        raise NewerFormatError(
            f"{archive.filename} has format {manifest['format']!r}, and this knowwhen reads "
            f"formats up to {FEATURES_FORMAT}; upgrade knowwhen"
        )
    curve = [Point(**point) for point in manifest["curve"]]
    time_limit, observation, wrappers = map(manifest.get, _SETTINGS)
    training = Training(
        manifest["seed"], manifest["steps"], curve, time_limit, observation, tuple(wrappers or ())
    )
    training.mean_return = manifest.get("mean_return")
    if context := manifest.get("context"):
        training.context = CurveContext(**context)
        training.untrained_value = manifest["untrained_value"]
    options, features = manifest["options"], manifest.get("features", PLAIN)
    if "layout" not in manifest:
        return manifest["learner"], make_game(manifest["game"], options), training, features

    changed = {name: options[name] for name in manifest["changed_options"]}
    identity = Identity(manifest["game"], options, changed, tuple(manifest["layout"]))
    observations = actions = gym.Space[Any]()  # A network saves other kinds of space itself.
    if "actions" in manifest:
        observations = spaces.from_json(manifest["observation_space"])
        actions = gym.spaces.Discrete(manifest["actions"])
    return manifest["learner"], SavedGame(identity, observations, actions), training, features
