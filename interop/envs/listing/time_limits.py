"""Finds the time limit of an env that truncates by a step counter of its own."""

from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from graphlib import CycleError, TopologicalSorter

from ....core.exact.model import END
from .forks import FORKS, CannotList, ForkScript
from .merging import signature
from .search import Arrival, Moves, StateSearch, arrivals_in

_LONGEST_EPISODE = 50_000  # Steps that are played, where an episode could go on for ever.


def limit_of_listed_counter(search: StateSearch) -> tuple[int, dict[int, int]] | None:
    """Looks for a step counter in the listed states that does nothing but truncate.

    Returns the time limit, with one representative for the states that differ only in the counter.
    """
    if (times := _time_of_each_state(search)) is None:
        return None
    for timeless_keys in _keys_without_counters(search, times), _observations_as_keys(search):
        if representatives := _representatives_across_time(search.moves, timeless_keys):
            return max(times.values()), representatives
    return None


def _time_of_each_state(search: StateSearch) -> dict[int, int] | None:
    """Returns the step at which each state occurs, if all episodes are truncated at one step."""
    times = {arrival.state: 0 for arrival in arrivals_in(search.starts)}
    times_truncated, times_continued = set[int](), {0}
    for state, by_action in search.moves.items():  # They were found breadth first.
        for arrival in arrivals_in(by_action):
            if arrival.state != END:
                time = times[state] + 1
                if times.setdefault(arrival.state, time) != time:
                    return None
                (times_truncated if arrival.truncated else times_continued).add(time)
    return times if times_truncated == {max(times_continued) + 1} else None


def _keys_without_counters(search: StateSearch, times: dict[int, int]) -> dict[int, Hashable]:
    """Returns each state's key without the variables that depend on the time alone."""
    keys = {state: search.states[state].key for state in times}

    def varies_at_one_time(variable: int) -> bool:
        pairs = {(times[state], key[variable]) for state, key in keys.items()}
        return len(pairs) > max(times.values()) + 1

    kept = list(filter(varies_at_one_time, range(len(search.initial.key))))
    return {state: tuple(key[variable] for variable in kept) for state, key in keys.items()}


def _observations_as_keys(search: StateSearch) -> dict[int, Hashable]:
    """Returns each state's observation, which serves if the counter lies within another object."""
    rows = [search.starts, *search.moves.values()]
    arrivals = (arrival for row in rows for arrival in arrivals_in(row))
    return {arrival.state: arrival.obs for arrival in arrivals if arrival.state != END}


def _representatives_across_time(
    moves: Moves, keys: Mapping[int, Hashable]
) -> dict[int, int] | None:
    """Maps each state to the first with the same key, provided that all such states play alike."""
    first_with_key: dict[Hashable, int] = {}
    for state in moves:
        first_with_key.setdefault(keys[state], state)
    if not first_with_key.keys() >= set(keys.values()):
        return None  # Some key is reached only as time runs out, so its moves are not known.
    first = {state: first_with_key[key] for state, key in keys.items()}
    expected = {state: signature(moves[state], first) for state in first_with_key.values()}
    play_alike = all(signature(moves[state], first) == expected[first[state]] for state in moves)
    return first if play_alike else None


def limit_of_ignored_counter(search: StateSearch) -> int | None:
    """Plays the longest possible episode, and returns the step at which it is truncated, if any.

    No state is loaded on the way, so the attributes that the user ignores run on as in real play.
    """

    @cache
    def script_for(before: int | None, action: int | None, arrival: Arrival) -> ForkScript:
        state = search.initial if before is None else search.states[before]
        traces = search.paths.traces(partial(search.call, state, action))
        return next(trace.script for trace in traces if trace.outcome == arrival)

    episode = [(*step, script_for(*step)) for step in _longest_episode(search)]
    search.keeper.load(search.initial)
    for time, (_, action, arrival, script) in enumerate(episode):
        played = FORKS.run(partial(search.play, action), script).outcome
        if played is None or played[:3] != (arrival.obs, arrival.reward, False):
            raise CannotList(
                f"play depends on what was ignored, which changed step {time:,} of an episode; "
                "ignore less"
            )
        if played[3]:  # It was truncated.
            return time
    return None


def _longest_episode(search: StateSearch) -> Iterator[tuple[int | None, int | None, Arrival]]:
    """Yields the state, action and arrival of each step. The first two are None at the reset."""
    most_steps = _most_steps_from(search.moves)

    def steps_left(arrival: Arrival) -> int:
        return -1 if arrival.truncated else most_steps.get(arrival.state, -1)

    @cache
    def longest_way_on(state: int) -> tuple[int, Arrival]:
        moves = zip(search.actions, search.moves[state], strict=True)
        options = ((action, arrival) for action, arrivals in moves for arrival in arrivals)
        return max(options, key=lambda option: steps_left(option[1]))

    arrival = max(search.starts[0], key=steps_left)
    yield None, None, arrival
    for _ in range(steps_left(arrival)):
        state = arrival.state
        action, arrival = longest_way_on(state)
        yield state, action, arrival


def _most_steps_from(moves: Moves) -> dict[int, int]:
    """Returns, for each state, the most steps that can follow it without ending the episode."""
    sorter = TopologicalSorter[int]()
    for state, by_action in moves.items():
        going_on = (arrival.state for arrival in arrivals_in(by_action) if not arrival.truncated)
        sorter.add(state, *set(going_on) - {END})
    with suppress(CycleError):  # The states that can reach a cycle never become ready.
        sorter.prepare()
    most_steps, steps = dict.fromkeys(moves, _LONGEST_EPISODE), 0
    while ready := sorter.get_ready():
        most_steps.update(dict.fromkeys(ready, min(steps, _LONGEST_EPISODE)))
        sorter.done(*ready)
        steps += 1
    return most_steps
