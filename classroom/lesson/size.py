"""How large a lesson may be."""

from ...core.exact.model import Model

MOST_BYTES = 2_000_000
MOST_HIDDEN_BRANCHES = 25_000  # They take about half of that.
# A table with more than these would hardly fit, so it is refused before work is spent on it.
_MOST_STATES, _MOST_BRANCHES, _MOST_VALUES, _MOST_ANSWERS = 40_000, 400_000, 200_000, 500_000


class TooLargeForLessonError(ValueError):
    def __init__(self, game: object, why: str) -> None:
        super().__init__(
            f"{game} is too large for a lesson, whose file must stay under "
            f"{MOST_BYTES // 10**6} MB: {why}. Try smaller options, with --set"
        )


def check_model(game: object, model: Model) -> None:
    for count, most, what in [
        (len(model.graph.arrival), _MOST_STATES, "situations"),
        (len(model.graph.chance), _MOST_BRANCHES, "transitions"),
    ]:
        if count > most:
            raise TooLargeForLessonError(game, f"it has {count:,} {what}")


def check_values(game: object, count: int) -> None:
    if count > _MOST_VALUES:
        why = f"it has over {_MOST_VALUES:,} values, as they change with the steps that are left"
        raise TooLargeForLessonError(game, why)


def check_strategies(game: object, strategies: int, states: int) -> None:
    if strategies * states > _MOST_ANSWERS:
        why = f"it has {strategies:,} strategies, each for {states:,} situations"
        raise TooLargeForLessonError(game, why)
