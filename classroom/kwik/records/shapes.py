"""Finds the tables among parsed values: matrices with their fights, objects and data frames."""

from collections.abc import Iterator
from dataclasses import replace

from .cell_table import CellColumn, CellTable, Group, Row, Statement, columns_of
from .scanner import MAX_DEPTH
from .text import error_at, quoted
from .vocabulary import CROWD, GUESS, count_yes_no, is_mostly_yes_no, is_named, outcome_indices

MAX_RECORDS = 1000
Part = CellTable | CellColumn | Statement


def parts_of(group: Group, name: str = "", depth: int = 0) -> Iterator[Part]:
    """Yields every table, list of yeses and noes, and named value, in the order of the file."""
    if depth > MAX_DEPTH:
        raise error_at(group.line, f"brackets are nested more than {MAX_DEPTH} deep")
    if not group.groups and not group.names:
        if count_yes_no(group.cells):
            yield CellColumn(0, name, group.cells, group.lines)
    elif matrix := _matrix(group, name):
        yield CellTable(matrix, group.line, name, is_ordered=True)
    else:
        table = CellTable(_from_lists(group) or _from_objects(group), group.line, name)
        is_table = table.holds_evenings()
        names = group.names or [""] * len(group.items)
        entries = list(zip(names, group.items, group.lines, strict=True))
        if depth:  # An object's statements go first, so that they stay with its record.
            entries.sort(key=lambda entry: isinstance(entry[1], Group))
        for key, item, line in entries:
            if isinstance(item, str):
                yield key, item, line
            elif not is_table:
                yield from parts_of(item, key or name, depth + 1)
        if is_table:
            yield table


def _matrix(group: Group, name: str) -> list[CellColumn]:
    """Reads a list of crowds as one column, or a list of (crowd, fight) pairs as two."""
    rows = group.groups
    if group.names or any(row.names or {"[[...]]", "{...}"} & set(row.cells) for row in rows):
        return []
    if all(len(row.items) == 2 and len(row.groups) == 1 for row in rows):
        return columns_of([Row(row.line, row.cells) for row in rows])
    is_crowds = any(is_mostly_yes_no(row.cells) for row in rows) or is_named(name, CROWD)
    if not is_crowds or any(row.groups for row in rows):
        return []
    for index, stray in enumerate(group.items):
        if isinstance(stray, str):
            line = group.lines[index : index + 2][-1]
            raise error_at(line, f"{quoted(stray)} stands between the crowds' rows")
    return [CellColumn(1, "crowds", group.cells, group.lines)]


def _from_lists(group: Group) -> list[CellColumn]:
    """Reads an object that holds a list for each column, or the "split" orientation of pandas."""
    entries = zip(group.names, group.items, strict=False)
    lists = {name: item for name, item in entries if isinstance(item, Group)}
    header, data = lists.get("columns"), lists.get("data", lists.get(""))
    if header and data and len(data.groups) == len(data.items) and not data.names + header.groups:
        return columns_of([Row(row.line, row.cells) for row in data.groups], Row(0, header.cells))
    is_ragged = len({len(inner.items) for inner in group.groups}) > 1
    is_nested = any(inner.groups or inner.names for inner in group.groups)
    if is_ragged or is_nested or len(lists) < len(group.groups):
        return []
    return [
        CellColumn(number, name, inner.cells, inner.lines)
        for number, (name, inner) in enumerate(lists.items(), 1)
    ]


def _from_objects(group: Group) -> list[CellColumn]:
    """Reads an object for each evening, or one for each column, as pandas writes by default."""
    objects = group.groups
    if any(len(inner.names) <= len(inner.groups) or "[[...]]" in inner.cells for inner in objects):
        return []
    rows = [dict(_fields(inner)) for inner in objects]
    keys = [*{key: None for row in rows for key in row}]
    entries = zip(group.names, group.items, strict=False)
    outer = [name for name, item in entries if isinstance(item, Group)]
    if not rows or len(keys) * len(rows) > 10 * sum(map(len, rows)):  # Too little in common.
        return []
    is_indexed = all(key[:1].isdigit() for key in keys) or outcome_indices(outer)
    if any(outer) and is_indexed and not outcome_indices(keys):  # Each object is a column.
        body = [Row(group.line, [row.get(key, "") for row in rows]) for key in keys]
        keys, outer = outer, keys
    else:
        body = [Row(objects[n].line, [row.get(k, "") for k in keys]) for n, row in enumerate(rows)]
    if len(outer) > 9 and all(map(str.isdecimal, outer)) and outer == sorted(outer):
        # Sorting the keys as text has put "10" before "2".
        body = [body[n] for n in sorted(range(len(body)), key=lambda n: len(outer[n]))]
    return columns_of(body, Row(0, keys))


def _fields(evening: Group) -> Iterator[tuple[str, str]]:
    """Yields an object's names and values. A crowd that is an object gives one for each patron."""
    for name, item in zip(evening.names, evening.items, strict=True):
        if isinstance(item, Group) and item.names and is_named(name, CROWD):
            yield from zip(item.names, item.cells, strict=True)
        else:
            yield name, str(item)


def tables_in_parts(parts: list[Part], outcome: str | None) -> list[CellTable]:
    """Returns the tables, each with its list of fights and the statements since the last table."""
    lists = [part for part in parts if isinstance(part, CellColumn)]
    # Other lists may stand beside the fights: the patrons' numbers, or the expected answers.
    named = [lists[index] for index in outcome_indices([col.name for col in lists])]
    plausible = [col for col in lists if col.is_yes_or_no and not is_named(col.name, GUESS)]
    fights = [col for col in lists if col.name == outcome] or named or plausible or lists
    # A program may also hold matrices that have no fights.
    tables = [part for part in parts if isinstance(part, CellTable)]
    lengths = {len(col.cells) for col in fights}
    matched = [table for table in tables if len(table.columns) > 1 or table.evenings in lengths]
    tables = matched if len(matched) >= max(1, len(fights)) else tables
    if len(tables) > MAX_RECORDS:
        raise ValueError(f"the input holds more than the limit of {MAX_RECORDS:,} records")
    position_of = {id(part): position for position, part in enumerate(parts)}
    positions = [0, *(position_of[id(table)] for table in tables)]
    records = []
    for index, table in enumerate(tables):
        own_fights = [fights[index]] if len(fights) == len(tables) else fights
        own_fights = [col for col in own_fights if len(col.cells) == table.evenings] or own_fights
        has_outcome = table.is_ordered or outcome_indices([col.name for col in table.columns])
        if len(table.columns) > 1 and has_outcome:
            own_fights = []
        nearby = parts[positions[index] : positions[index + 1]] if len(tables) > 1 else parts
        statements = [part for part in nearby if isinstance(part, tuple)]
        records.append(replace(table, columns=table.columns + own_fights, statements=statements))
    return records
