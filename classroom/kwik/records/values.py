"""Parses JSON, Python and notebooks into nested groups of text. Nothing is executed."""

import ast
import json
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress

from .cell_table import Group
from .scanner import scan

MAX_PYTHON_SIZE = 100_000  # A syntax tree is slow, and takes hundreds of times its source's memory.
_CHANGE = (  # What may follow a list's name in a statement that changes it.
    r"(?:\[[^]\n]*+\])*+(?:\.(?:append|extend|insert|pop|remove|reverse|sort)\("
    r"| *+[-+*^]=|(?<=\]) *+=(?!=))"
)


def parse_json(text: str) -> Group | None:
    """Parses JSON Lines, a JSON document or a notebook. None means that the text is not JSON."""
    # Objects are kept as pairs, so that a repeated key hides nothing.
    decode = json.JSONDecoder(object_pairs_hook=tuple, parse_int=str, parse_float=str).decode
    for parts in (enumerate(text.split("\n"), start=1), [(0, text)]):
        try:
            decoded = [(decode(part), line) for line, part in parts if part.strip()]
            values = [_from_json(value, line) for value, line in decoded]
        except (ValueError, RecursionError):
            continue
        root = Group(values, names=[""] * len(values))
        if root.groups:
            return _from_notebook(text) if "nbformat" in root.groups[0].names else root
    return None


def _from_json(value: object, line: int) -> str | Group:
    if isinstance(value, tuple):
        return Group([_from_json(item, line) for _, item in value], line, [key for key, _ in value])
    if isinstance(value, list):
        return Group([v if type(v) is str else _from_json(v, line) for v in value], line)
    return "" if value is None else str(value)


def _from_notebook(text: str) -> Group:
    """Returns the literals in a notebook's code, then each cell and each output as a string."""
    import nbformat

    try:  # Unlike `nbformat.reads`, this accepts what other editors add to the format.
        cells = nbformat.convert(nbformat.reader.reads(text), 4).cells
        code = [_from_cell(cell.source) for cell in cells if cell.cell_type == "code"]
        outputs = [output for cell in cells for output in cell.get("outputs", [])]
        texts = [cell.source for cell in cells]
        texts += [out.get("text") or out.get("data", {}).get("text/plain", "") for out in outputs]
    except Exception as error:  # A damaged notebook raises errors of many types.
        raise ValueError(f"the notebook is damaged: {error}") from None
    blocks = [*filter(None, code), Group([*map(str, texts)], names=[""] * len(texts))]
    items = [item for block in blocks for item in block.items]
    return Group(items, names=[name for block in blocks for name in block.names])


def _from_cell(source: str) -> Group | None:
    with suppress(ValueError):  # An unfinished cell must not spoil the others.
        return parse_python(source) or scan(source)
    return None


def parse_python(text: str) -> Group | None:
    """Collects the literals of a program. None means that it is not Python, or is too long."""
    failures = suppress(SyntaxError, ValueError, RecursionError, MemoryError)
    if len(text) <= MAX_PYTHON_SIZE:
        with failures, warnings.catch_warnings(action="ignore"):
            without_magics = re.sub(r"(?m)^[%!].*", "", text)
            return _block(ast.parse(without_magics).body)
    return None


def refuse_if_changed(name: str, text: str) -> None:
    """Raises `ValueError` if the program in `text` modifies the list called `name`.

    The program is never run, so the list's literal would be the wrong record.
    """
    change = rf"(?m)^(?P<indent>[ \t]*+)(?P<statement>del {name}\[|{name}{_CHANGE})"
    code = re.sub(r'(?m)^[ \t]*+"', "", text)  # A notebook's lines are quoted.
    if not (name.isidentifier() and re.search(change, code)):
        return
    # A parameter or a new empty list may have the same name, and is not the record.
    local = rf"def \w++\([^)\n]{{,200}}\b{name}\b|\b{name} *+= *+\[\]"
    is_emptied = False
    for block in re.split(r"\n(?=\w)", code):  # Each top-level statement, with its body.
        if assignment := re.match(rf"{name} *+= *+(\[\])?", block):
            is_emptied = bool(assignment[1])
        is_shadowed = is_emptied or re.search(local, block)
        for match in re.finditer(change, block):
            if not (match["indent"] and is_shadowed):
                raise ValueError(
                    f"the program changes {name} with `{match['statement']}`, and it is not run; "
                    "write the finished list out in full"
                )


def _block(nodes: Sequence[ast.AST], line: int = 0) -> Group:
    lines = [getattr(node, "lineno", 0) for node in nodes]
    return Group([*map(_from_python, nodes)], line, [*map(_name, nodes)], lines)


def _name(node: ast.AST) -> str:
    """Returns the name that an assignment or a keyword argument gives to its value."""
    match node:
        case ast.Assign([target, *_]) | ast.AnnAssign(target):
            return ast.unparse(target)
    return getattr(node, "arg", None) or ""


def _from_python(node: ast.AST) -> str | Group:
    """Converts a syntax tree to the text of a single value, or to a group of the values in it."""
    match node:
        case ast.Constant(value):
            return str(value)
        case ast.Tuple([only]) if only.col_offset == node.col_offset and only.lineno == node.lineno:
            return _from_python(only)  # The comma in `fights = [0, 1],` is a stray one.
        case ast.List(parts) | ast.Tuple(parts) | ast.Set(parts) | ast.Dict(values=parts):
            names = [str(getattr(key, "value", "")) for key in getattr(node, "keys", [])]
            lines = [part.lineno for part in parts]
            return Group([*map(_from_python, parts)], node.lineno, names, lines)
        case ast.Assign() | ast.keyword() | ast.Expr() | ast.AnnAssign():
            return _from_python(node.value or getattr(node, "annotation", node))
        case ast.Subscript(ast.List()) | ast.Call(ast.Tuple() | ast.Attribute(attr="of")):
            raise SyntaxError("this is the notation of a grader or of Java")
        case ast.Name() | ast.Subscript() | ast.UnaryOp():
            return ast.unparse(node)
    # Of any other code, only the lists and the multi-line strings inside it are kept.
    block = _block([*ast.iter_child_nodes(node)], getattr(node, "lineno", 0))
    data = [item for item in block.items if isinstance(item, Group) or "\n" in item]
    if not data:
        return ast.unparse(node) if isinstance(node, ast.Call | ast.Attribute) else "..."
    return data[0] if len(data) == 1 and isinstance(node, ast.expr) else block
