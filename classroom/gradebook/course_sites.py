"""Groups the entries of a class folder by student, using the file names that course sites give."""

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
# The first line of Blackboard's receipt, "Name: Ada (id)". The label is in the site's language.
_RECEIPT = re.compile(r"[^:\n]+: (?P<name>.+) \((?P<id>.+)\)")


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
    """What the name that a course site gave to an entry says about it."""

    site: str
    owner: str  # How the names of all of a student's entries begin.
    people: tuple[Person, ...]
    own_name: str
    attempt: str = ""
    upload: str | None = None


def owners_of(entries: Sequence[Entry]) -> list[Owner]:
    """Groups entries by who handed them in. One that no site has named is a student of its own."""
    submitters = cache(_gradescope_submitters)
    named = [_site_name(entry.path, submitters(entry.path.parent)) for entry in entries]
    uploads = [name.upload for name in named if name and name.upload]
    if len(set(uploads)) < len(uploads):  # Canvas's are unique, so hw_1_2_ada.py is not its name.
        named = [None if name and name.upload else name for name in named]
    groups: dict[object, list[tuple[Entry, _SiteName | None]]] = defaultdict(list)
    for entry, name in zip(entries, named, strict=True):
        groups[(name.site, name.owner) if name else entry].append((entry, name))
    owners = [_owner(group) for group in groups.values()]
    counts = Counter(owner.people for owner in owners)
    # Owners with the same name, as for ada.py and ada.pdf, are named by their paths instead.
    return [
        owner._replace(people=(Person(owner.label),))
        if counts[owner.people] > 1 and not owner.site
        else owner
        for owner in owners
    ]


def _owner(group: list[tuple[Entry, _SiteName | None]]) -> Owner:
    """Makes the owner of one group of entries, and keeps only their latest attempt."""
    named = [(entry, name) for entry, name in group if name]
    if not named:
        entry = group[0][0]
        path = Path(entry.own_name)
        person = Person(path.name if entry.path.is_dir() else path.stem)
        return Owner((person,), entry.label, [entry])
    attempts = sorted({name.attempt for _, name in named})
    latest = [(entry, name) for entry, name in named if name.attempt == attempts[-1]]
    entries = [entry._replace(own_name=name.own_name) for entry, name in latest]
    notes = (f"this is the last of {len(attempts)} attempts",) if len(attempts) > 1 else ()
    first, name = latest[0]
    label = first.label.removesuffix(first.path.name) + name.owner if entries[1:] else first.label
    return Owner(name.people, label, entries, name.site, notes)


def _site_name(path: Path, submitters: dict[str, tuple[Person, ...]]) -> _SiteName | None:
    """Parses an entry's name by each site's convention, and returns None if none fits."""
    if people := submitters.get(path.name):
        return _SiteName("Gradescope", path.name, people, path.name)
    if match := _MOODLE.fullmatch(path.name):
        owner = path.name.partition("_assignsubmission_")[0]
        return _SiteName("Moodle", owner, (Person(match["name"], match["id"]),), match["file"])
    if match := _BLACKBOARD.fullmatch(path.name):
        return _from_blackboard(path, match)
    if match := _CANVAS.fullmatch(path.name):
        name = f"anon_{match['code']}" if match["anonymous"] else match["name"]
        person = Person(name, match["code"] or match["id"], "LATE_" in match[1])
        own_name = match["file"] or match["page"]
        return _SiteName("Canvas", match[1], (person,), own_name, upload=match["upload"])
    # GitHub Classroom clones each repository, ASSIGNMENT-USER, into ASSIGNMENT-submissions.
    prefix = path.absolute().parent.name.removesuffix("submissions")
    if prefix.endswith("-") and path.name.startswith(prefix) and path.is_dir():
        return _SiteName("GitHub", path.name, (Person(path.name.removeprefix(prefix)),), path.name)
    return None


def _from_blackboard(path: Path, match: re.Match[str]) -> _SiteName:
    """Parses a name that begins ASSIGNMENT_USER. The student's full name is in the receipt."""
    receipt = path.with_name(f"{match['owner']}_attempt_{match['time']}.txt")
    user = match["owner"].rpartition("_")[2]
    person = Person(user, user)
    if receipt.is_file() and (heading := _RECEIPT.match(decode(receipt.read_bytes()))):
        person = Person(heading["name"], heading["id"])
    own_name = "receipt.txt" if path == receipt else match["file"]
    return _SiteName("Blackboard", match["owner"], (person,), own_name, match["time"])


def _gradescope_submitters(folder: Path) -> dict[str, tuple[Person, ...]]:
    """Reads who handed in each entry of a Gradescope export. It is empty for any other folder."""
    if not (path := folder / GRADESCOPE_NAMES).is_file():
        return {}
    try:
        # This loader builds no objects, and keeps the zeros at the start of an id.
        submissions = yaml.load(decode(path.read_bytes()), yaml.BaseLoader) or {}
        return {
            entry: tuple(
                Person(str(person[":name"]), str(person.get(":sid") or "") or None)
                for person in submission.get(":submitters") or ()
            )
            for entry, submission in submissions.items()
        }
    except (yaml.YAMLError, AttributeError, KeyError, TypeError):
        raise ValueError(
            f"{GRADESCOPE_NAMES} does not list the submitters as Gradescope writes them; "
            "export it again, or remove it to grade by the names of the folders"
        ) from None
