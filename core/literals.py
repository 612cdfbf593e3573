"""Parses values that people type, on the command line or after the colon in an agent's name."""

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
    """Parses a Python literal, with fractions, or true, false or none. Other text is kept."""
    text = text.strip()
    try:
        return ast.literal_eval(_Fractions().visit(ast.parse(text, mode="eval")))
    except (ValueError, SyntaxError, TypeError, ArithmeticError, RecursionError, MemoryError):
        return _WORDS.get(text.lower(), text)


def parse_option(text: str) -> Any:
    """Parses like `parse_value`, but a list of words needs no quotes, which a shell strips."""
    text, value = text.strip(), parse_value(text)
    in_brackets = re.fullmatch(r"\[(.*)\]|\((.*)\)", text)
    if value != text or not (in_brackets or "," in text):
        return value
    words = text[1:-1] if in_brackets else text
    return [parse_value(word) for word in words.removesuffix(",").split(",")]


def parse_count(text: str) -> Any:
    """Parses like `parse_value`, but makes an `int` of a whole number such as 1e5."""
    value = parse_value(text)
    return int(value) if isinstance(value, float) and value.is_integer() else value


def parse_list(name: str, text: str, parse: Callable[[str], Any] = parse_value) -> list[Any]:
    """Parses values that are separated by commas."""
    refuse_thousands_commas(name, text)
    return [parse(part) for part in text.split(",")]


def refuse_thousands_commas(name: str, text: str) -> None:
    """Raises for a comma before a leading zero, as in 1,000, which was meant as one number."""
    if re.search(r"\d\s*,\s*0\d", text):
        raise ValueError(f"commas separate the values in {name} {text}; write 1000, not 1,000")
