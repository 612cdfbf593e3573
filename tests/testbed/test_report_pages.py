"""A report says what its figures assume."""

from dataclasses import replace
from pathlib import Path

from matplotlib.figure import Figure

import knowwhen
from knowwhen.reports.tables import Table
from knowwhen.testbed.diagnosis.findings import Finding


def test_a_diagnosis_names_the_discount_wherever_it_gives_true_values():
    learner = Path(__file__).with_name("table_learner.py")
    report = knowwhen.diagnose(f"{learner}:train", only=["critic"], jobs=1)
    assert report.as_dict()["gamma"] == 0.75
    assert "True values assume gamma = 0.75" in report.page()
    assert report.plot(Figure().subplots()).get_xlabel() == "true value, for gamma = 0.75"
    faulty = replace(report, findings=[Finding("critic", "The truth is 0.75.", "")])
    assert "True values assume gamma = 0.75" in str(faulty)
    assert "True values assume gamma = 0.75" in faulty._repr_html_()
    assert "for any gamma from 0.5 to 1" in replace(report, gamma=None).page()


def test_only_a_column_with_a_heading_labels_its_cells():
    page = Table("", ["", "count"], [["evenings", "3"]]).html()
    assert page.count("data-heading") == page.count('data-heading="count"') == 1
