"""A Sphinx extension that fills in the reference from the code, and the sidebar from the index.

The pages hold only plain Markdown, so that they also read well on GitHub.
"""

import inspect
import io
import re
from collections.abc import Iterable
from contextlib import redirect_stdout, suppress
from dataclasses import fields
from pkgutil import resolve_name
from typing import get_args, get_type_hints
from unittest.mock import patch

import knowwhen
from knowwhen.agents.catalogue import recipes_of
from knowwhen.core.making import make_game
from knowwhen.core.registry import REGISTRY, Registration
from knowwhen.scripts.cli import main


def python_names() -> str:
    """Returns the Markdown for each public name, and for the classes of their results."""
    public = {name: getattr(knowwhen, name) for name in sorted(knowwhen.__all__, key=str.lower)}
    parts = ["## Functions and classes"]
    for name, thing in public.items():
        parts.append(autodoc("knowwhen", name, thing))
    parts.append("## Results\n\nThe functions above return these. You never need to import one.")
    functions = filter(inspect.isfunction, public.values())
    returned = our_classes(get_type_hints(function).get("return") for function in functions)
    held = our_classes(hint for result in returned for hint in contents_of(result))
    for result in sorted((returned | held) - {*public.values()}, key=lambda cls: cls.__name__):
        parts.append(autodoc(result.__module__, result.__name__, result))
    return "\n\n".join(parts)


def contents_of(result: type) -> list[object]:
    """Returns the types of a result's public fields, and of its items if it is a container."""
    hints = [hint for name, hint in get_type_hints(result).items() if not name.startswith("_")]
    return [*hints, *getattr(result, "__orig_bases__", ())]


def our_classes(annotations: Iterable[object]) -> set[type]:
    """Returns knowwhen's classes in these annotations, except the internal ones of `core`."""
    classes = set()
    for annotation in annotations:
        classes |= our_classes(get_args(annotation))
        if inspect.isclass(annotation) and re.match(r"knowwhen\.(?!core)", annotation.__module__):
            classes.add(annotation)
    return classes


def autodoc(module: str, name: str, thing: object) -> str:
    directive = f".. autofunction:: {name}"
    if inspect.isclass(thing):
        directive = f".. autoclass:: {name}\n   :members:"
        if "Attributes:" not in (thing.__doc__ or ""):
            directive += "\n   :undoc-members:"
    return f"### {name}\n\n```{{eval-rst}}\n.. currentmodule:: {module}\n\n{directive}\n```"


def commands() -> str:
    """Returns a section for each command, with its `--help`."""
    names = re.findall(r"^  (\S+)  ", help_of().partition("Commands:")[2], re.MULTILINE)
    return "\n\n".join(f"## knowwhen {name}\n\n```text\n{help_of(name)}```" for name in names)


def help_of(*command: str) -> str:
    arguments = patch("sys.argv", ["knowwhen", *command, "--help"])
    name = patch("__main__.__package__", None)  # Or the usage line would name Sphinx.
    with arguments, name, redirect_stdout(io.StringIO()) as printed, suppress(SystemExit):
        main()
    return printed.getvalue()


def games() -> str:
    return "\n\n".join(map(game_section, REGISTRY.values()))


def game_section(entry: Registration) -> str:
    """Returns the Markdown for one game: its docstring, options and agents."""
    game_class = resolve_name(entry.game)
    is_problem = issubclass(game_class, knowwhen.Problem)
    docstring = inspect.getdoc(game_class if is_problem else resolve_name(entry.env))
    options = [
        f"| `{option.name}` | `{option.default!r}` | {option.metadata['meaning']} |"
        for option in fields(game_class)
    ]
    recipes = recipes_of(make_game(entry.id, {}))
    return "\n".join(
        [
            f"## {entry.id}\n",
            re.sub(r"^([A-Z][a-z ]+):", r"- **\1:**", docstring, flags=re.MULTILINE),
            "\n| option | default | meaning |\n| --- | --- | --- |",
            *options,
            "\n| agent | how it plays |\n| --- | --- |",
            *(f"| `{name}` | {recipe.meaning} |" for name, recipe in recipes.items()),
        ]
    )


def sidebar(page: str) -> str:
    """Returns a toctree for each heading of the index. Sphinx warns of any page left out."""
    parts = []
    for section in page.split("\n## ")[1:]:
        heading = section.partition("\n")[0]
        pages = "\n".join(re.findall(r"\]\((\S+)\.md\)", section))
        parts.append(f"```{{toctree}}\n:hidden:\n:caption: {heading}\n\n{pages}\n```")
    return "\n\n".join(parts)


GENERATORS = {
    "reference/python": python_names,
    "reference/commands": commands,
    "reference/games": games,
}


def append_generated_text(app, name: str, source: list[str]) -> None:
    if name == "index":
        source[0] += "\n" + sidebar(source[0])
    elif name in GENERATORS:
        source[0] += "\n" + GENERATORS[name]()


def setup(app) -> None:
    app.connect("source-read", append_generated_text)
