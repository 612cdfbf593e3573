"""Plants classic faults in the docs' actor-critic, one at a time, and sees which tasks notice."""

import tempfile
from pathlib import Path

from publish import DOCS, publish, table

import knowwhen

CALIBRATION, FRESH, FAULTY = range(100, 120), range(10), range(3)
MARGIN = 0.1  # A task's pass mark is the healthy learner's worst calibration score, less this.

FAULTS = {
    "bootstrapping past the end of an episode": ("GAMMA * (1 - ends[step])", "GAMMA"),
    "rewards shifted by a step": ("rewards[step] +", "rewards[step - 1] +"),
    "a stale observation after reset": (
        'obs = envs.reset(options={"reset_mask": ended})[0] if ended.any() else next_obs',
        'obs = next_obs; ended.any() and envs.reset(options={"reset_mask": ended})',
    ),
    "no exploration": (" + rng.gumbel(size=(ENVS, choices))", ""),
    "a flipped sign in the update": ("policy_slope = advantages", "policy_slope = -advantages"),
    "no credit to earlier steps": ("GAMMA * (1 - ends[step])", "0"),
    "observations ignored": ("2 * observations - 1", "0 * observations"),
    "actions misaligned within a batch": ("actions.ravel()", "actions.T.ravel()"),
}


def scores_of(source: str, seeds: range) -> dict[str, list[float]]:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "learner.py")
        file.write_text(source)
        card = knowwhen.scorecard(f"{file}:train", seed=seeds[0], seeds=len(seeds), progress=True)
    if card.errors:
        raise RuntimeError(f"a crash is no evidence of a score: {card.errors[0]}")
    [row] = card.results.values()
    return {task: score.scores for task, score in row.items()}


def planted(source: str, healthy: str, faulty: str) -> str:
    if source.count(healthy) != 1:
        raise ValueError(f"the example must hold {healthy!r} once")
    return source.replace(healthy, faulty)


def main() -> None:
    source = (DOCS / "actor_critic.py").read_text()
    marks = {task: min(all_) - MARGIN for task, all_ in scores_of(source, CALIBRATION).items()}

    def row_for(name: str, scores: dict[str, list[float]]) -> list[str]:
        below = {task: [score < marks[task] for score in scores[task]] for task in marks}
        alarms = [any(by_task) for by_task in zip(*below.values(), strict=True)]
        cells = [sum(flags) or "" for flags in below.values()]
        return [name, f"{sum(alarms)} of {len(alarms)}", *cells]

    rows = [["pass mark", "", *(f"{mark:.2f}" for mark in marks.values())]]
    rows.append(row_for("healthy, on fresh seeds", scores_of(source, FRESH)))
    for name, edit in FAULTS.items():
        rows.append(row_for(name, scores_of(planted(source, *edit), FAULTY)))
    publish("scorecard.md", "faults", table(["learner", "seeds with an alarm", *marks], rows))


if __name__ == "__main__":
    main()
