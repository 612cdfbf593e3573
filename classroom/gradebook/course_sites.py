"""Tells whose each entry of a class folder is, by the names that course sites give to files."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import yaml

from ...interop.code.text import decode

GRADESCOPE_NAMES = "submission_metadata.yml"
_MOODLE = re.compile(r"(?P<name>.+?)(_(?P<id>\d+))?_assignsubmission_[a-z]+_?(?P<file>.*)")
_BLACKBOARD = re.compile(r"(?P<owner>.+)_attempt_(?P<time>\d{4}(-\d\d){5})_?(?P<file>.*)")
# The upload's own number comes after the student's. Typed text and links have none.
_CANVAS = re.compile(
    r"((?P<anonymous>(LATE_)?anon_)(?P<code>[A-Za-z0-9]{5})|(?P<name>\w*?)_(LATE_)?(?P<id>\d+))"
    r"_((?P<upload>\d+)_(?P<file>.+)|(?P<page>(text|link)\.html))"
)
_RECEIPT = re.compile(
    r"[^:\n]+: (?P<name>.+) \((?P<id>.+)\)"
)  # Its label is in the site's language.


class Person(NamedTuple):
    """A student as the site names them. What the site does not tell is None."""

    name: str
    id: str | None = None
    late: bool | None = None


class Entry(NamedTuple):
    """A file or a folder in the class folder."""

    label: str  # Its path as the teacher knows it, which may lead through a zip.
    path: Path  # Where it is now.
    own_name: str  # What the student called it.


class Owner(NamedTuple):
    """A student or a team, with their entries."""

    people: tuple[Person, ...]
    label: str  # That of their only entry, or else the part that their entries' labels share.
    entries: list[Entry]
    site: str | None = None
    notes: tuple[str, ...] = ()


class _SiteName(NamedTuple):
    site: str
    owner: str  # How the names of all of a student's entries begin.
    people: tuple[Person, ...]
    own_name: str
    attempt: str = ""
    upload: str | None = None


def owners_of(entries: Sequence[Entry]) -> list[Owner]:
    """An entry that no site has named is a student of its own."""
    submitters = cache(_gradescope_submitters)
    named = [_site_name(entry.path, submitters(entry.path.parent)) for entry in entries]
    uploads = [name.upload for name in named if name and name.upload]
    if len(set(uploads)) < len(uploads):  # Canvas never repeats one, unlike hw_1_2_ada.py.
        named = [None if name and name.upload else name for name in named]
    groups: dict[object, list[tuple[Entry, _SiteName | None]]] = defaultdict(list)
    for entry, name in zip(entries, named, strict=True):
        groups[(name.site, name.owner) if name else entry].append((entry, name))
    owners = [_owner(group) for group in groups.values()]
    counts = Counter(owner.people for owner in owners)
    # Such as ada.py beside ada.pdf, or class/*/hw.py. Their paths tell them apart.
    return [
        owner._replace(people=(Person(owner.label),))
        if counts[owner.people] > 1 and not owner.site
        else owner
        for owner in owners
    ]


def _owner(group: list[tuple[Entry, _SiteName | None]]) -> Owner:
    named = [(entry, name) for entry, name in group if name]
    if not named:
        entry = group[0][0]
        path = Path(entry.own_name)
        return Owner(
            (Person(path.name if entry.path.is_dir() else path.stem),), entry.label, [entry]
        )
    attempts = sorted({name.attempt for _, name in named})
    latest = [(entry, name) for entry, name in named if name.attempt == attempts[-1]]
    entries = [entry._replace(own_name=name.own_name) for entry, name in latest]
    notes = (f"this is the last of {len(attempts)} attempts",) if len(attempts) > 1 else ()
    first, name = latest[0]
    label = first.label.removesuffix(first.path.name) + name.owner if entries[1:] else first.label
    return Owner(name.people, label, entries, name.site, notes)


def _site_name(path: Path, submitters: dict[str, tuple[Person, ...]]) -> _SiteName | None:
    if people := submitters.get(path.name):
        return _SiteName("Gradescope", path.name, people, path.name)
    if found := _MOODLE.fullmatch(path.name):
        person = Person(found["name"], found["id"])
        return _SiteName(
            "Moodle", path.name.partition("_assignsubmission_")[0], (person,), found["file"]
        )
    if found := _BLACKBOARD.fullmatch(path.name):
        return _from_blackboard(path, found)
    if found := _CANVAS.fullmatch(path.name):
        name = f"anon_{found['code']}" if found["anonymous"] else found["name"]
        person = Person(name, found["code"] or found["id"], "LATE_" in found[1])
        own_name = found["file"] or found["page"]
        return _SiteName("Canvas", found[1], (person,), own_name, upload=found["upload"])
    # GitHub Classroom clones each repository, ASSIGNMENT-USER, into ASSIGNMENT-submissions.
    prefix = path.absolute().parent.name.removesuffix("submissions")
    if prefix.endswith("-") and path.name.startswith(prefix) and path.is_dir():
        return _SiteName("GitHub", path.name, (Person(path.name.removeprefix(prefix)),), path.name)
    return None


def _from_blackboard(path: Path, found: re.Match[str]) -> _SiteName:
    """The owner is ASSIGNMENT_USER, and the attempt's receipt begins with the student's name."""
    receipt = path.with_name(f"{found['owner']}_attempt_{found['time']}.txt")
    user = found["owner"].rpartition("_")[2]
    person = Person(user, user)
    if receipt.is_file() and (heading := _RECEIPT.match(decode(receipt.read_bytes()))):
        person = Person(heading["name"], heading["id"])
    own_name = "receipt.txt" if path == receipt else found["file"]
    return _SiteName("Blackboard", found["owner"], (person,), own_name, found["time"])


def _gradescope_submitters(folder: Path) -> dict[str, tuple[Person, ...]]:
    """Who handed in each entry of an export."""
    if not (path := folder / GRADESCOPE_NAMES).is_file():
        return {}
    try:
        # This loader builds no objects, and keeps the zeros at the start of an id.
        submissions = yaml.load(decode(path.read_bytes()), yaml.BaseLoader) or {}
        return {
            entry: tuple(
                Person(str(person[":name"]), str(person.get(":sid") or "") or None)
                for person in facts.get(":submitters") or ()
            )
            for entry, facts in submissions.items()
        }
    except (yaml.YAMLError, AttributeError, KeyError, TypeError):
        raise ValueError(
            f"{GRADESCOPE_NAMES} does not list the submitters as Gradescope writes them; "
            "export it again, or remove it to grade by the names of the folders"
        ) from None
