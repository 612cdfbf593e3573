"""`Scorecard`, the result of `scorecard`, with its table, its plot and its JSON."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean
from typing import TYPE_CHECKING, Any

from ...reports.tables import Table
from .tasks import VERSION, Task, scale_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FORMAT_VERSION = 1  # Of report.json.
LOWEST_DRAWN = -0.25


@dataclass(frozen=True)
class TaskScore:
    """One algorithm's runs on one task."""

    runs: list[dict[str, Any]]  # One for each seed, as report.json has them.

    @property
    def scores(self) -> list[float]:
        return [run["score"] for run in self.runs if run["error"] is None]

    @property
    def errors(self) -> list[str]:
        return [f"seed {run['seed']}: {run['error']}" for run in self.runs if run["error"]]

    @property
    def mean(self) -> float | None:
        return fmean(self.scores) if self.scores else None

    @property
    def credit(self) -> float:
        """The mean that the overall score uses: runs are clipped to [0, 1], and failures are 0."""
        return sum(min(max(score, 0), 1) for score in self.scores) / len(self.runs)

    @property
    def costliest_mistakes(self) -> list[tuple[str, float]]:
        """The three most costly mistakes, each with its mean cost over the seeds."""
        costs: dict[str, float] = defaultdict(float)
        for run in self.runs:
            for mistake in run.get("mistakes", []):
                costs[mistake["text"]] += mistake["cost"] / len(self.scores)
        return sorted(costs.items(), key=lambda entry: -entry[1])[:3]

    def __str__(self) -> str:
        if self.mean is None:
            return "failed"
        text = f"{self.mean:z.2f}"
        if len(self.scores) > 1:
            text += f" ({min(self.scores):z.2f} to {max(self.scores):z.2f})"
        if any(not run["result"]["exact"] for run in self.runs if run["error"] is None):
            text += " ~"
        return text + (f", {len(self.errors)} failed" if self.errors else "")


@dataclass(frozen=True)
class Scorecard:
    """The result of `scorecard`. A notebook shows it as a table.

    Attributes:
        tasks: Those that were run, with the budgets that were used.
        seeds: The seed of each run.
        quick: Whether the budgets were cut to a quarter.
        results: The runs and their scores, by algorithm and then by task.
    """

    tasks: list[Task]
    seeds: list[int]
    quick: bool
    results: dict[str, dict[str, TaskScore]]

    @property
    def scores(self) -> dict[str, float]:
        """Each algorithm's overall score, from 0 to 1."""
        return {
            name: fmean(task.credit for task in row.values()) for name, row in self.results.items()
        }

    @property
    def errors(self) -> list[str]:
        return [
            f"{name} on {task}, {error}"
            for name, row in self.results.items()
            for task, score in row.items()
            for error in score.errors
        ]

    @property
    def legend(self) -> str:
        budgets = ", quick budgets" if self.quick else ""
        return (
            f"Task set {VERSION}{budgets}, seeds {', '.join(map(str, self.seeds))}. "
            "A score is 0 at the baseline and 1 at the optimum: the mean over seeds, "
            "then their range. ~ marks simulated scores; the rest are exact. The overall score is "
            "the mean of all runs, each held within 0 to 1, and a failed run counts as 0."
        )

    def table(self) -> Table:
        rows = [
            [task.name, task.skill, *(str(row[task.name]) for row in self.results.values())]
            for task in self.tasks
        ]
        rows.append(["overall", "", *(f"{score:.2f}" for score in self.scores.values())])
        notes = [self.legend]
        for name, row in self.results.items():
            if listed := [task for task, score in row.items() if score.costliest_mistakes]:
                task = min(listed, key=lambda task: row[task].credit)
                mistake, _ = row[task].costliest_mistakes[0]
                notes.append(f"Most costly mistake of {name} on {task}: {mistake}.")
        return Table("Scorecard", ["task", "skill", *self.results], rows, 2, notes)

    def _repr_html_(self) -> str:
        table = self.table()
        return table._replace(notes=[*table.notes, *self.errors]).html()

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw a bar per task and algorithm, and a dot per seed, on these axes or new ones."""
        from ...reports.plots import axes_or_new, label_axes, legend, legend_label, shortened

        axes = axes_or_new(ax, height=2 + len(self.tasks) * (0.15 + 0.15 * len(self.results)))
        height = 0.8 / len(self.results)
        for index, (name, row) in enumerate(self.results.items()):
            ys = [tick - 0.4 + (index + 0.5) * height for tick in range(len(self.tasks))]
            scores = [row[task.name] for task in self.tasks]
            means = [max(score.mean or 0, LOWEST_DRAWN) for score in scores]
            axes.barh(ys, means, height=height, label=legend_label(shortened(name)))
            for y, score in zip(ys, scores, strict=True):
                dots = [max(value, LOWEST_DRAWN) for value in score.scores]
                axes.plot(dots, [y] * len(dots), "k.", markersize=4)
                if score.mean is None:
                    axes.text(0, y, " failed", verticalalignment="center", fontsize=8)
        for level in 0, 1:
            axes.axvline(level, color="grey", linewidth=1)
        axes.set_yticks(range(len(self.tasks)), [task.name for task in self.tasks])
        axes.set_ylim(len(self.tasks) - 0.5, -0.5)
        scale = f"score: 0 at the baseline and 1 at the optimum, drawn no lower than {LOWEST_DRAWN}"
        label_axes(axes, "Scorecard", scale)
        legend(axes)
        return axes

    def as_dict(self) -> dict[str, Any]:
        def task_entry(task: Task) -> dict[str, Any]:
            value, optimal = scale_of(task.game, task.baseline)
            scale = {"baseline": task.baseline.words, "baseline_value": value, "optimal": optimal}
            return task._asdict() | scale

        return {
            "format": FORMAT_VERSION,
            "task_set": VERSION,
            "quick": self.quick,
            "seeds": self.seeds,
            "tasks": [task_entry(task) for task in self.tasks],
            "algorithms": [
                {
                    "name": name,
                    "score": self.scores[name],
                    "tasks": {
                        task: {"score": score.mean, "runs": score.runs}
                        for task, score in row.items()
                    },
                }
                for name, row in self.results.items()
            ],
        }
