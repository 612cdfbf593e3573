"""The arguments that commands share, and the functions that parse and check them."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

from knowwhen.agents.files import check_writable, is_stream
from knowwhen.core.game import Game
from knowwhen.core.literals import parse_count, parse_option, parse_value, refuse_thousands_commas
from knowwhen.core.registry import REGISTRY, load_part
from knowwhen.interop.code.user_file import names_code
from knowwhen.scripts.output import ignore_closed_pipes, tell

if TYPE_CHECKING:
    from knowwhen.interop.envs.resolved import ResolvedEnv
    from knowwhen.interop.policies.named import NamedPolicy

_AGENT_HELP = "A name from `knowwhen list`, a saved file, or file.py:name."
_THOUSANDS = r"[1-9]\d{0,2}(,\d{3})+"
_ENV_HELP = "An id, such as MontyHall-v0, montyhall or FrozenLake-v1, or file.py:Class."


def chance(text: str | float) -> float:
    """Parses a decimal or a fraction. The caller checks its range."""
    try:
        return float(parse_value(str(text)))
    except (TypeError, ValueError, OverflowError):
        raise BadParameter(f"{text!r} is not a number, such as 0.5 or 1/2") from None


def count(text: str | int) -> int:
    """Parses a whole number, which may be written as 100000, 100,000 or 1e5."""
    text = str(text).strip()
    value = parse_count(text.replace(",", "") if re.fullmatch(_THOUSANDS, text) else text)
    if type(value) is not int:
        raise BadParameter(f"{text!r} is not a whole number, such as 1000")
    return value


def episodes_option(meaning: str) -> Any:
    return Option("--episodes", "--games", parser=count, metavar="COUNT", help=meaning)


def listed_name(typed: str | None) -> str | None:
    """Corrects the case and punctuation of an agent's name, if it is one of `knowwhen list`."""
    if typed is None or os.path.isfile(typed) or names_code(typed):
        return typed
    stem, colon, argument = typed.partition(":")
    for name in _our_agents():
        if re.sub(r"[-_ ]", "", stem.lower()) == name.replace("-", ""):
            return name + colon + argument
    return typed


def agent_name(typed: str | None) -> str | None:
    """As `listed_name`, and adds a saved agent's ".zip" unless the name is one of knowwhen's."""
    name = listed_name(typed)
    lacks_zip = name and not os.path.isfile(name) and os.path.isfile(f"{name}.zip")
    return f"{name}.zip" if lacks_zip and name not in set(_our_agents()) else name


def agent_names(typed: list[str] | None) -> list[str]:
    """As `agent_name`, for a flag that may be repeated or list several agents between commas."""
    names: list[str | None] = []
    for text in typed or []:
        parts = [part.strip() for part in text.split(",")]
        is_in_file_name = os.path.isfile(text) or os.path.isfile(text.rpartition(":")[0])
        names += map(agent_name, [text] if is_in_file_name else parts)
    return [name for name in names if name is not None]


def _our_agents() -> Iterator[str]:
    from knowwhen.agents.presets.defaults import LEARNERS

    yield from (*LEARNERS, "random", "optimal")
    for env_id in REGISTRY:
        if strategies := load_part(env_id, "strategies"):
            yield from (listed.partition(":")[0] for listed in strategies.recipes)


Env = Annotated[str, Argument(metavar="ENV", help=_ENV_HELP)]
EnvOrSaved = Annotated[
    str | None, Argument(metavar="[ENV]", help=f"{_ENV_HELP} By default, a saved agent's own game.")
]
Agent = Annotated[str, Option("--agent", "--policy", callback=agent_name, help=_AGENT_HELP)]
Agents = Annotated[
    list[str] | None,
    Option("--agent", "--agents", callback=agent_names, help=f"{_AGENT_HELP} May be repeated."),
]
Options = Annotated[
    list[str] | None,
    Option(
        "--set",
        metavar="NAME=VALUE",
        help="A game's option, such as doors=10, or max_episode_steps. May be repeated.",
    ),
]
Seed = Annotated[
    int | None, Option(help="The random seed. By default a fresh one, which is printed.")
]
Gamma = Annotated[
    float,
    Option(parser=chance, metavar="NUMBER", help="The discount on later rewards, from 0 to 1."),
]
Steps = Annotated[
    int | None,
    Option(parser=count, metavar="COUNT", help="Training steps, in place of the preset's."),
]
Json = Annotated[bool, Option("--json", help="Print JSON in place of a table.")]
Csv = Annotated[Path | None, Option(metavar="FILE", help="Also write the table as CSV.")]
Plot = Annotated[Path | None, Option(metavar="FILE", help="Draw it, as .png, .svg or .pdf.")]
Exact = Annotated[
    bool,
    Option("--exact", help="Give an exact value or fail. Vouches that a function has no memory."),
]
Memoryless = Annotated[bool, Option("--memoryless", help="Vouch that no policy has memory.")]
Timeout = Annotated[float, Option(help="Seconds that one run may take, with loading its code.")]
Backend = Annotated[str, Option(help="Where the runs go: local or ray.")]
Jobs = Annotated[int | None, Option(help="How many runs go at once. By default, one per core.")]
Stochastic = Annotated[
    bool, Option("--stochastic", help="Grade a network by its action probabilities, not greedily.")
]


def parse_pairs(
    pairs: list[str] | None, flag: str = "--set", parse: Callable[[str], Any] = parse_option
) -> dict[str, Any]:
    """Parses the NAME=VALUE texts of a flag that may be repeated."""
    parsed = {}
    for pair in (pair for text in pairs or [] for pair in _split_pairs(text)):
        name, equals, value = pair.partition("=")
        if not (name and equals):
            raise ValueError(f"{flag} takes NAME=VALUE, not {pair!r}")
        if re.fullmatch(r"[-+\d,. ]+", value):
            refuse_thousands_commas(flag, pair)
        parsed[name.strip()] = parse(value)
    return parsed


def _split_pairs(text: str) -> list[str]:
    """Splits text such as "doors=4,reveals=2". Text with quotes in it is left whole."""
    return [text] if re.search("['\"]", text) else re.split(r",\s*(?=[A-Za-z_]\w*=)", text)


def agent_from(text: str) -> "NamedPolicy":
    from knowwhen.interop.policies.named import NamedPolicy

    return NamedPolicy.named(text)


def env_from(name: str, options: Mapping[str, Any], gamma: float) -> "ResolvedEnv":
    from knowwhen.interop.envs.resolving import resolve_with_options

    return resolve_with_options(name, options, gamma)


def env_for(policy: Any, name: str | None, pairs: list[str] | None, gamma: float) -> "ResolvedEnv":
    """Returns the game that was named, or else the one that the agent was trained on."""
    from knowwhen.interop.envs.resolving import resolve_env, resolve_saved, resolve_with_options

    trained_on: Any = getattr(policy, "game", None)
    options = parse_pairs(pairs)
    if name is None:
        if not isinstance(trained_on, Game):
            raise ValueError("name a game, such as MontyHall-v0; `knowwhen list` shows them")
        if time_limit := getattr(getattr(policy, "training", None), "time_limit", None):
            options.setdefault("max_episode_steps", time_limit)
        return resolve_env(resolve_saved(trained_on, options), gamma)
    # It is listed later, if need be.
    resolved = resolve_with_options(name, options, gamma, effort=0)
    is_same_game = isinstance(trained_on, Game) and trained_on.id == resolved.game.id
    if is_same_game and _options_as_text(trained_on) != _options_as_text(resolved.game):
        advice = "Use --set" if names_code(name) else f"Leave out {name}"
        tell(f"The agent was trained on {trained_on}. {advice} to grade it there.")
    return resolved


def _options_as_text(game: Game) -> str:
    """Returns its options as JSON, in which a tuple equals the list that a saved file has."""
    return json.dumps(game.options, default=repr)


def check_outputs(
    *paths: Path | None, plot: Path | None = None, inputs: Iterable[str | None] = ()
) -> None:
    """Refuses, before the work starts, outputs that cannot be written or that clash with a file.

    `inputs` are the agents and games as they were given, which may name files.
    """
    if plot:
        from knowwhen.reports.plots import check_plot_path

        check_plot_path(plot)
    read = [text.rpartition(":")[0] if names_code(text) else text for text in filter(None, inputs)]
    taken = {_file_key(file): "an input" for file in read if os.path.isfile(file)}
    for path in filter(None, [*paths, plot]):
        check_writable(path)
        if not is_stream(path) and (role := taken.get(_file_key(path))):
            raise ValueError(f"{path} is also {role} of this command; give each file its own name")
        taken[_file_key(path)] = "another output"
    if any([*paths, plot]):
        ignore_closed_pipes()


def _file_key(path: str | Path) -> str:
    """Returns a key that all names of one file share. macOS and Windows usually ignore case."""
    real = os.path.realpath(path)
    return real.casefold() if sys.platform in ("darwin", "win32") else real
