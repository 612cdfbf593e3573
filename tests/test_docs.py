"""Runs the docs' examples. A comment after `print`, or the lines under `$`, is the output."""

import doctest
import importlib
import re
from pathlib import Path

import pytest

import knowwhen
from knowwhen.evaluation.scorecard.tasks import TASKS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(python|console|text|python \S+\.py)\n(.*?)^```", re.MULTILINE | re.DOTALL)
WITH_EXAMPLES = [page for page in PAGES if BLOCK.search(page.read_text())]


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_examples_give_the_output_shown(page, command, capsys, monkeypatch):
    names = {}
    monkeypatch.syspath_prepend(Path.cwd())
    for kind, block in BLOCK.findall(page.read_text()):
        if kind == "text":
            Path("bar.txt").write_text(block)
        elif kind.endswith(".py"):
            Path(kind.split()[1]).write_text(block)
            importlib.invalidate_caches()
        elif kind == "python":
            exec(block, names)
            assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*  # (.*)", block)
        else:
            for example in block.split("$ knowwhen ")[1:]:
                line, _, shown = example.partition("\n")
                ran = command(line, typed="1\ny\n")
                assert ran.status == 0
                assert not shown or ran.out.split() == shown.split()


def test_links_lead_somewhere():
    links = [(page, to) for page in PAGES for to in re.findall(r"\]\((.*?)\)", page.read_text())]
    assert links
    for page, link in links:
        file, _, anchor = link.partition("#")
        assert (page.parent / file).exists(), link
        if anchor:
            text = (page.parent / (file or page.name)).read_text().lower().replace(",", "")
            assert f"# {anchor.replace('-', ' ')}\n" in text, link


def test_the_scorecards_tasks_are_as_documented():
    page = (ROOT / "docs/scorecard.md").read_text()
    for task in TASKS:
        assert re.search(rf"`{task.name}` \| {task.skill} \| .* \| {task.steps:,} \|", page)


@pytest.mark.parametrize("name", knowwhen.__all__)
def test_each_public_name_has_a_docstring_whose_example_runs(name):
    thing = getattr(knowwhen, name)
    assert len(thing.__doc__.splitlines()) > 2
    public = {one: getattr(knowwhen, one) for one in knowwhen.__all__}
    example = doctest.DocTestParser().get_doctest(thing.__doc__, public, name, None, 0)
    assert doctest.DocTestRunner().run(example).failed == 0
