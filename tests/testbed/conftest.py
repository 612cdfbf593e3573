import shutil
from pathlib import Path

import pytest
from diagnosing import SUBJECTS, TABLE, InThisProcess, edited

import knowwhen


@pytest.fixture
def diagnosed(tmp_path, monkeypatch):
    """Diagnoses a learner with these edits, in this process."""
    monkeypatch.setattr("knowwhen.interop.runs.runner.backend_named", lambda *_: InThisProcess())
    monkeypatch.setattr("knowwhen.interop.runs.job.imported_files", dict)  # Here, all the tests.
    monkeypatch.chdir(tmp_path)

    def diagnose(edits, learner=TABLE, **settings):
        source = edited(learner, edits)
        Path("mine.py").write_text(source, "utf-8")
        for helper in "network.py", "ppo_numpy.py":
            shutil.copy(SUBJECTS / helper, helper)
        is_function = "def train(" in source and "args" not in settings
        return knowwhen.diagnose("mine.py:train" if is_function else "mine.py", **settings)

    return diagnose
