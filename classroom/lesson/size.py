"""The limits on the size of a lesson."""

MOST_BYTES = 2_000_000
MOST_HIDDEN_BRANCHES = 25_000  # This many fill about half of the file.
# A game that exceeds one of these would hardly fit, so it is refused before it is exported.
MOST_STATES, MOST_BRANCHES, MOST_NODE_VALUES, MOST_POLICY_ROWS = 40_000, 400_000, 200_000, 500_000


class TooLargeForLessonError(ValueError):
    def __init__(self, game: object, why: str) -> None:
        super().__init__(
            f"{game} is too large for a lesson, whose file must stay under "
            f"{MOST_BYTES // 10**6} MB: {why}. Try smaller options, with --set"
        )
