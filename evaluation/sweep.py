"""Exact and simulated values over a range of an agent's argument or of a game's option."""

from collections.abc import Mapping
from typing import Any

from ..agents.catalogue import recipes_of
from ..agents.progress import progress_bar
from ..core.checks import count_up_to, flag
from ..core.exact.model import NotExactError
from ..core.game import Game
from ..core.seeds import choose_seed
from ..interop.envs.resolving import resolve_with
from ..interop.policies.adapting import agent_and_env, agent_for
from ..interop.policies.named import GivenAgent, given_agents
from .evaluate import evaluate, exact_result
from .sweep_range import option_and_settings
from .sweep_result import Sweep, SweepRow


def sweep(
    env: Any,
    agents: Any = "optimal",
    *,
    over: Any,
    options: Mapping[str, Any] | None = None,
    episodes: int = 10_000,
    memoryless: bool = False,
    seed: int | None = None,
    gamma: float | None = None,
    progress: bool = False,
) -> Sweep:
    """Give exact and simulated values over a range of settings, as `knowwhen sweep` does.

    Args:
        env: An id or a problem. It may also be an env, if no option is to be set.
        agents: A policy as `evaluate` takes it, a list of them, or a dict of them by name.
        over: Numbers to put after each agent's colon, such as `range(100)` for "skip", or one
            option with its values, such as `{"host": ["angel", "devil"]}`. The command's text,
            such as "doors=3:10", works too.
        options: The game's other options.
        episodes: How many to simulate at each setting.
        memoryless: Vouch that each function has no memory, so that it gets exact values.
        seed: Fixes the deals. By default a fresh one is drawn.
        gamma: The discount, from 0 to 1. By default it is 1, which is none.
        progress: Show a progress bar on a terminal.

    Returns:
        A `Sweep`, with its `rows`, the `best` of them, and `plot()`.

    Example:
        >>> sweep("HighCard-v0", "skip", over=range(35, 40), episodes=100).best.setting
        37
    """
    (option, settings), seed = option_and_settings(over), choose_seed(seed)
    episodes, trusted = count_up_to("episodes", episodes), flag("memoryless", memoryless)
    fixed = {name: value for name, value in (options or {}).items() if name != option}
    if not (lineup := given_agents(agents)):
        raise ValueError("agents is empty; name at least one")
    envs = [
        resolve_with(env, fixed | changes, gamma)
        for changes in ([{option: one} for one in settings] if option else [{}])
    ] * (1 if option else len(settings))
    names = (_argument_name(one, envs[0].game) for one in lineup)
    variable = option or " or ".join(names)
    # Every agent is built before any is played, so that a bad setting is refused at once.
    cases = []
    for given in lineup:
        with given.running():
            for setting, resolved in zip(settings, envs, strict=True):
                policy = given.policy if option else f"{given.policy}:{setting}"
                cases.append((given, setting, resolved, agent_for(policy, resolved)))
    series: dict[str, list[SweepRow]] = {given.name: [] for given in lineup}
    with progress_bar(f"sweeping {variable}", len(cases), progress) as show:
        for done, (given, setting, resolved, agent) in enumerate(cases, 1):
            with given.running():
                try:
                    exact = exact_result(*agent_and_env(agent, resolved), True, trusted)
                except NotExactError:
                    exact = None
                simulated = evaluate(agent, resolved, episodes=episodes, seed=seed)
            series[given.name].append(
                SweepRow(given.name if option else agent.name, setting, resolved, exact, simulated)
            )
            show(done)
    game = envs[0].game
    shown = {**game.changed_options, **fixed, **({} if gamma in (None, 1) else {"gamma": gamma})}
    parts = (f"{name}={value}" for name, value in shown.items() if name != option)
    return Sweep(", ".join([game.id, *parts]), variable, series)


def _argument_name(agent: GivenAgent, game: Game) -> str:
    with_argument = [listed for listed in recipes_of(game) if ":" in listed]
    for listed in with_argument:
        if isinstance(agent.policy, str) and listed.partition(":")[0] == agent.policy:
            return f"{listed.partition(':')[2]} in {listed}"
    stems = ", ".join(listed.partition(":")[0] for listed in with_argument) or "none"
    raise ValueError(
        f"{agent.name} takes no number to sweep (agents that do: {stems}); "
        "to sweep an option, give its name too, as in NAME=FIRST:LAST"
    )
