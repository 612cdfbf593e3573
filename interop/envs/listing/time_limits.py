"""Finds the time limit that an env keeps with a step counter of its own."""

from collections.abc import Hashable, Iterator
from functools import cache, partial

from ....core.exact.model import END
from .forks import FORKS, Refusal, Script
from .merging import Moves, outcomes_of, times_under_a_limit, without_clock
from .search import Outcome, Search

_LONGEST_WALK = 50_000


def counted_limit(search: Search) -> tuple[int, dict[int, int]] | None:
    """The limit, if the listed states show one, and for each state one that stands for it."""
    if (times := times_under_a_limit(search.moves, search.openings)) is None:
        return None
    for situations in _without_counters(search, times), _by_observation(search):
        if numbers := without_clock(search.moves, situations):
            return max(times.values()), numbers
    return None


def _without_counters(search: Search, times: dict[int, int]) -> dict[int, Hashable]:
    """Each state's key, less the variables that only tell the time."""
    keys = {state: search.states[state].key for state in times}
    steps, width = max(times.values()) + 1, len(search.beginning.key)
    kept = [at for at in range(width) if len({(times[s], keys[s][at]) for s in keys}) > steps]
    return {state: tuple(key[at] for at in kept) for state, key in keys.items()}


def _by_observation(search: Search) -> dict[int, Hashable]:
    """For a counter that lies within another object."""
    arrivals = [search.openings, *search.moves.values()]
    found = (outcome for moves in arrivals for outcome in outcomes_of(moves))
    return {outcome.state: outcome.shown for outcome in found if outcome.state != END}


def ignored_limit(search: Search) -> int | None:
    """Play the longest episode that there is, with the ignored attributes left to run on."""

    @cache
    def script_for(before: int | None, action: int | None, outcome: Outcome) -> Script:
        state = search.beginning if before is None else search.states[before]
        runs = search.paths.through(partial(search.call, state, action))
        return next(run.script for run in runs if run.outcome == outcome)

    walk = [(*move, script_for(*move)) for move in _longest_walk(search)]
    search.keeper.load(search.beginning)
    for step, (_, action, outcome, script) in enumerate(walk):
        played = FORKS.run(partial(search.play, action), script).outcome
        if played is None or played[:3] != (outcome.shown, outcome.reward, False):
            raise Refusal(
                f"play depends on what was ignored: step {step:,} of an episode went otherwise "
                "than it would have without it; ignore less"
            )
        if played[3]:
            return step
    return None


def _longest_walk(search: Search) -> Iterator[tuple[int | None, int | None, Outcome]]:
    """Each state, action and outcome, from the reset on."""
    heights = _steps_that_can_follow(search.moves)

    def height(outcome: Outcome) -> int:
        return -1 if outcome.truncated else heights.get(outcome.state, -1)

    @cache
    def best_move(state: int) -> tuple[int, Outcome]:
        moves = zip(search.actions, search.moves[state], strict=True)
        options = ((action, outcome) for action, chances in moves for outcome in chances)
        return max(options, key=lambda option: height(option[1]))

    outcome = max(search.openings[0], key=height)
    yield None, None, outcome
    for _ in range(height(outcome)):
        state = outcome.state
        action, outcome = best_move(state)
        yield state, action, outcome


def _steps_that_can_follow(moves: Moves) -> dict[int, int]:
    """For each state, the most steps that do not end the episode."""
    successors = {
        state: {o.state for o in outcomes_of(own) if o.state != END and not o.truncated}
        for state, own in moves.items()
    }
    predecessors: dict[int, list[int]] = {state: [] for state in moves}
    for state, following in successors.items():
        for successor in following:
            predecessors[successor].append(state)
    heights = dict.fromkeys(moves, _LONGEST_WALK)  # Those that can reach a loop keep this.
    layer, height = [state for state in moves if not successors[state]], 0
    while layer:
        heights.update(dict.fromkeys(layer, min(height, _LONGEST_WALK)))
        above = []
        for state in layer:
            for predecessor in predecessors[state]:
                successors[predecessor].remove(state)
                above += [] if successors[predecessor] else [predecessor]
        layer, height = above, height + 1
    return heights
