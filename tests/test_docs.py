"""Runs the docs' examples. A comment after `print`, or the lines under `$`, is the output."""

import doctest
import importlib
import re
import shutil
from pathlib import Path

import gymnasium as gym
import pytest
from matplotlib import pyplot
from stable_baselines3 import PPO

import knowwhen
from knowwhen.testbed.scorecard.tasks import TASKS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^```(python|console|text|python \S+\.py)\n(.*?)^```", re.MULTILINE | re.DOTALL)
WITH_EXAMPLES = [page for page in PAGES if BLOCK.search(page.read_text())]
# Flags that are appended to make a long example short. A repeated flag overrides the earlier one.
SHORTER = {
    "compare": "--steps 256",
    "train": "--steps 256",
    "sweep": "--episodes 10",
    "scorecard": "--quick --task switch --seeds 1",
}


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def blocks(kind):
    fence = re.compile(rf"^```{kind}\n(.*?)^```", re.MULTILINE | re.DOTALL)
    return [
        pytest.param(block, id=f"{name_of(page)}-{at}")
        for page in PAGES
        for at, block in enumerate(fence.findall(page.read_text()))
    ]


def run_briefly(command, line):
    name = line.split()[0]
    ran = command(f"{line} {SHORTER.get(name, '')}")
    assert ran.status == 0, ran.err


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=name_of)
@pytest.mark.usefixtures("brief_checks")
def test_examples_give_the_output_shown(page, command, capsys, monkeypatch):
    names = {}
    monkeypatch.syspath_prepend(Path.cwd())
    shutil.copytree(ROOT / "docs", "docs")
    for kind, block in BLOCK.findall(page.read_text()):
        if kind == "text":
            Path("bar.txt").write_text(block)
        elif kind.endswith(".py"):
            Path(kind.split()[1]).write_text(block)
            importlib.invalidate_caches()
        elif kind == "python":
            exec(block, names)
            pyplot.close("all")
            assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*  # (.*)", block)
        else:
            for example in block.split("$ knowwhen ")[1:]:
                line, _, shown = example.partition("\n")
                ran = command(line, typed="1\ny\n")
                assert ran.status == (": fault" in shown)
                words, printed = shown.split(), ran.out.split()
                if words[-1:] == ["..."]:  # Only the beginning is shown.
                    words, printed = words[:-1], printed[: len(words) - 1]
                assert not shown or printed == words


@pytest.mark.slow
@pytest.mark.parametrize("block", blocks("py"))
@pytest.mark.usefixtures("brief_checks")
def test_recipes_for_other_libraries_run(block, monkeypatch, tmp_path):
    """Training is cut short here. `make clients` runs it in full, and has the other libraries."""
    for library in {"torchrl", "tianshou", "trl", "inspect_ai"} & set(
        re.findall(r"from (\w+)", block)
    ):
        pytest.importorskip(library)
    learn = PPO.learn
    monkeypatch.setattr(PPO, "learn", lambda model, steps, **rest: learn(model, 1, **rest))
    monkeypatch.chdir(tmp_path)
    names = {"gym": gym, "knowwhen": knowwhen, "PPO": PPO}
    exec(block, names)
    if "train" in names:
        names["model"] = names["train"](lambda: gym.make("MontyHall-v0"), 1, 0)
    assert (names.get("result") or knowwhen.evaluate(names["model"], "MontyHall-v0")).exact


@pytest.mark.slow
@pytest.mark.parametrize("block", blocks("sh"))
@pytest.mark.lengthy
def test_shell_examples_run(block, command, chat_server):
    shutil.copytree(ROOT / "docs", "docs")
    for line in re.sub(r"--url \S+", f"--url {chat_server.url}", block).splitlines():
        program, _, rest = line.partition("#")[0].partition(" ")
        if program == "make":
            assert f"\n{rest.split()[0]}:" in (ROOT / "Makefile").read_text()
        elif program != "pip":
            assert program == "knowwhen"
            run_briefly(command, rest)


@pytest.mark.slow
@pytest.mark.lengthy
def test_the_example_of_each_command_runs(command):
    shutil.copy(ROOT / "docs/actor_critic.py", "mine.py")
    Path("class").mkdir()
    Path("class/ada.py").write_text("def strategy(obs):\n    return 1\n")
    table = (ROOT / "docs/reference/commands.md").read_text()
    lines = re.findall(r"\| `knowwhen (.*)` \|$", table, re.MULTILINE)
    offered = re.findall(r"^  (\w+)  ", command("--help").out, re.MULTILINE)
    assert {line.split()[0] for line in lines} == set(offered)
    for line in lines:
        run_briefly(command, line)


def test_no_example_is_of_a_kind_that_is_not_run():
    for page in PAGES:
        for kind in re.findall(r"^```(.*)", page.read_text(), re.MULTILINE)[::2]:
            assert re.fullmatch(r"python( \S+\.py)?|console|text|py|sh", kind), page


def test_commands_in_the_prose_have_the_flags_named(command):
    text = "".join(page.read_text() for page in PAGES)
    for name, rest in set(re.findall(r"`knowwhen ([a-z]+)([^`]*)`", text)):
        helped = command(f"{name} --help")
        assert helped.status == 0, name
        assert set(re.findall(r"--[a-z-]+", rest)) <= set(re.findall(r"--[a-z-]+", helped.out))


def test_the_tutorials_output_fits_80_columns():
    shown = re.findall(r"```console\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)
    assert max(len(line) for line in "".join(shown).splitlines() if line[0] != "$") <= 80


def test_the_readmes_links_lead_somewhere():
    """`make docs` checks the links of the other pages."""
    links = re.findall(r"\]\((.*?)\)", (ROOT / "README.md").read_text())
    assert links
    assert [link for link in links if not (ROOT / link).exists()] == []


def test_the_scorecards_tasks_are_as_documented():
    page = (ROOT / "docs/guides/scorecard.md").read_text()
    for task in TASKS:
        assert re.search(rf"`{task.name}` \| {task.skill} \| .* \| {task.steps:,} \|", page)


@pytest.mark.parametrize("name", knowwhen.__all__)
@pytest.mark.usefixtures("brief_checks")
def test_each_public_name_has_a_docstring_whose_example_runs(name, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    public = {export: getattr(knowwhen, export) for export in knowwhen.__all__}
    docstring = doctest.DocTestParser().get_doctest(public[name].__doc__, public, name, None, 0)
    run = [line.source for line in docstring.examples if not line.options.get(doctest.SKIP)]
    assert re.search(rf"\b{name}\b", "".join(run)), f"no example that runs uses {name}"
    assert doctest.DocTestRunner().run(docstring).failed == 0
