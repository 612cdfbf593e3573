"""Values as people type them, on the command line or after an agent's colon."""

import ast
import re
from collections.abc import Callable
from typing import Any

_WORDS = {"true": True, "false": False, "none": None}


class _Fractions(ast.NodeTransformer):
    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        if not isinstance(node.op, ast.Div):
            return node
        return ast.Constant(ast.literal_eval(node.left) / ast.literal_eval(node.right))


def parse_value(text: str) -> Any:
    """A Python literal, which may hold fractions; true or false in any case; or else the text."""
    text = text.strip()
    try:
        return ast.literal_eval(_Fractions().visit(ast.parse(text, mode="eval")))
    except (ValueError, SyntaxError, TypeError, ArithmeticError, RecursionError, MemoryError):
        return _WORDS.get(text.lower(), text)


def parse_option(text: str) -> Any:
    """As `parse_value`, but a list of words needs no quotes, which a shell would strip."""
    text, value = text.strip(), parse_value(text)
    in_brackets = re.fullmatch(r"\[(.*)\]|\((.*)\)", text)
    if value != text or not (in_brackets or "," in text):
        return value
    words = text[1:-1] if in_brackets else text
    return [parse_value(word) for word in words.removesuffix(",").split(",")]


def parse_count(text: str) -> Any:
    """As `parse_value`, but a whole number such as 1e5 is an `int`."""
    value = parse_value(text)
    return int(value) if isinstance(value, float) and value.is_integer() else value


def parse_list(name: str, text: str, parse: Callable[[str], Any] = parse_value) -> list[Any]:
    """Values between commas."""
    refuse_thousands_commas(name, text)
    return [parse(part) for part in text.split(",")]


def refuse_thousands_commas(name: str, text: str) -> None:
    """A comma before a needless zero, as in 1,000, was not meant to separate two values."""
    if re.search(r"\d\s*,\s*0\d", text):
        raise ValueError(f"commas separate the values in {name} {text}; write 1000, not 1,000")
