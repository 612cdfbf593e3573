"""What the tests of `diagnose` share. `conftest.py` has the fixture `diagnosed`."""

from concurrent.futures import Future
from pathlib import Path

ROOT = Path(__file__).parents[2]
SUBJECTS = ROOT / "benchmarks/subjects"
TABLE, SCRIPT = (Path(__file__).with_name(f"table_{name}.py") for name in ("learner", "script"))
TRUNCATION = {'"action_mask"], terminated))': '"action_mask"], terminated or truncated))'}
NO_CRITIC = {"def action_values": "def _unused"}


class InThisProcess:
    """Stands in for the isolation, which has its own tests."""

    cores = 1

    def submit(self, job, workers):
        (future := Future()).set_result(job.do(Path(), lambda cell: None, lambda: None))
        return future

    def close(self):
        pass


def edited(learner, edits):
    """The text of a file, or this text, with each key replaced by its value."""
    source = learner.read_text("utf-8") if isinstance(learner, Path) else learner
    for healthy, faulty in edits.items():
        assert source.count(healthy) == 1, healthy
        source = source.replace(healthy, faulty)
    return source


def causes(report):
    return [finding.name for finding in report.findings if not finding.symptom_of]
