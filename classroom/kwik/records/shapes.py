"""Find the tables among parsed values: matrices with their fights, objects and data frames."""

from collections.abc import Iterator
from dataclasses import replace

from .cell_table import Column, Group, Row, Statement, Table, columns_of
from .scanner import MAX_DEPTH
from .text import error_at, quoted
from .vocabulary import CROWD, GUESS, count_marks, is_named, mostly_marks, outcome_indices

MAX_RECORDS = 1000
Part = Table | Column | Statement


def parts_of(group: Group, name: str = "", depth: int = 0) -> Iterator[Part]:
    """Every table, list of yeses and noes, and named value, in the order of the file."""
    if depth > MAX_DEPTH:
        raise error_at(group.line, f"brackets are nested more than {MAX_DEPTH} deep")
    if not group.groups and not group.names:
        yield from [Column(0, name, group.cells, group.lines)] if count_marks(group.cells) else []
    elif matrix := _matrix(group, name):
        yield Table(matrix, group.line, name, is_ordered=True)
    else:
        table = Table(_from_lists(group) or _from_objects(group), group.line, name)
        is_table = table.holds_evenings()
        names = group.names or [""] * len(group.items)
        items = zip(names, group.items, group.lines, strict=True)
        # An object's statements go first, so that they stay with its record.
        for key, item, line in sorted(items, key=lambda one: depth and type(one[1]) is Group):
            if isinstance(item, str):
                yield key, item, line
            elif not is_table:
                yield from parts_of(item, key or name, depth + 1)
        yield from [table] if is_table else []


def _matrix(group: Group, name: str) -> list[Column]:
    """A list of crowds, which becomes one column, or of pairs of a crowd and its fight."""
    rows = group.groups
    if group.names or any(row.names or {"[[...]]", "{...}"} & set(row.cells) for row in rows):
        return []
    if all(len(row.items) == 2 and len(row.groups) == 1 for row in rows):
        return columns_of([Row(row.line, row.cells) for row in rows])
    is_crowds = any(mostly_marks(row.cells) for row in rows) or is_named(name, CROWD)
    if not is_crowds or any(row.groups for row in rows):
        return []
    for index, stray in enumerate(group.items):
        if isinstance(stray, str):
            line = group.lines[index : index + 2][-1]
            raise error_at(line, f"{quoted(stray)} stands between the crowds' rows")
    return [Column(1, "crowds", group.cells, group.lines)]


def _from_lists(group: Group) -> list[Column]:
    """An object that holds a list for each column, or the "split" orientation of pandas."""
    lists = {k: v for k, v in zip(group.names, group.items, strict=False) if isinstance(v, Group)}
    header, data = lists.get("columns"), lists.get("data", lists.get(""))
    if header and data and len(data.groups) == len(data.items) and not data.names + header.groups:
        return columns_of([Row(row.line, row.cells) for row in data.groups], Row(0, header.cells))
    if len({len(one.items) for one in group.groups}) > 1 or len(lists) < len(group.groups):
        return []
    if any(one.groups or one.names for one in group.groups):
        return []
    return [Column(n, key, one.cells, one.lines) for n, (key, one) in enumerate(lists.items(), 1)]


def _from_objects(group: Group) -> list[Column]:
    """An object for each evening, or one for each column, as pandas writes by default."""
    objects = group.groups
    if any(len(one.names) <= len(one.groups) or "[[...]]" in one.cells for one in objects):
        return []
    rows = [dict(_fields(one)) for one in objects]
    keys = [*{key: None for row in rows for key in row}]
    outer = [k for k, item in zip(group.names, group.items, strict=False) if type(item) is Group]
    if not rows or len(keys) * len(rows) > 10 * sum(map(len, rows)):  # Too little in common.
        return []
    is_indexed = all(key[:1].isdigit() for key in keys) or outcome_indices(outer)
    if any(outer) and is_indexed and not outcome_indices(keys):
        body = [Row(group.line, [row.get(key, "") for row in rows]) for key in keys]
        keys, outer = outer, keys
    else:
        body = [Row(objects[n].line, [row.get(k, "") for k in keys]) for n, row in enumerate(rows)]
    if len(outer) > 9 and all(map(str.isdecimal, outer)) and outer == sorted(outer):
        # Sorting the keys as text has put "10" before "2".
        body = [body[n] for n in sorted(range(len(body)), key=lambda n: len(outer[n]))]
    return columns_of(body, Row(0, keys))


def _fields(evening: Group) -> Iterator[tuple[str, str]]:
    for name, item in zip(evening.names, evening.items, strict=True):
        if isinstance(item, Group) and item.names and is_named(name, CROWD):
            yield from zip(item.names, item.cells, strict=True)
        else:
            yield name, str(item)


def tables_in_parts(parts: list[Part], outcome: str | None) -> list[Table]:
    """Give each table its list of fights, and the statements since the table before it."""
    lists = [part for part in parts if isinstance(part, Column)]
    # Other lists may stand beside the fights: the patrons' numbers, or the expected answers.
    named = [lists[index] for index in outcome_indices([one.name for one in lists])]
    plausible = [one for one in lists if one.is_yes_or_no and not is_named(one.name, GUESS)]
    fights = [one for one in lists if one.name == outcome] or named or plausible or lists
    # And a program may hold matrices that have no fights.
    tables, lengths = [p for p in parts if isinstance(p, Table)], {len(f.cells) for f in fights}
    matched = [one for one in tables if one.columns[1:] or len(one.columns[0].cells) in lengths]
    tables = matched if len(matched) >= max(1, len(fights)) else tables
    if len(tables) > MAX_RECORDS:
        raise ValueError(f"the input holds more than the limit of {MAX_RECORDS:,} records")
    place_of = {id(part): place for place, part in enumerate(parts)}
    places = [0, *(place_of[id(table)] for table in tables)]
    records = []
    for index, table in enumerate(tables):
        own = fights[index : index + 1] if len(fights) == len(tables) else fights
        own = [one for one in own if len(one.cells) == len(table.columns[0].cells)] or own
        has_outcome = table.is_ordered or outcome_indices([one.name for one in table.columns])
        if table.columns[1:] and has_outcome:
            own = []
        near = parts[places[index] : places[index + 1]] if tables[1:] else parts
        stated = [part for part in near if isinstance(part, tuple)]
        records.append(replace(table, columns=table.columns + own, statements=stated))
    return records
