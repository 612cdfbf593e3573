"""What a function's code may reach that its globals do not show."""

import dis
from collections.abc import Iterator
from types import CodeType


def _code_objects(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _code_objects(constant)


def looks_up_names(code: CodeType) -> bool:
    return any({"globals", "eval", "exec"} & {*one.co_names} for one in _code_objects(code))


def imported_names(code: CodeType) -> Iterator[str]:
    for one in _code_objects(code):
        for instruction in dis.get_instructions(one):
            if instruction.opname in ("IMPORT_NAME", "IMPORT_FROM"):
                yield from (instruction.argval, instruction.argval.partition(".")[0])
        if {"import_module", "__import__", "modules"} & {*one.co_names}:
            yield from (text for text in one.co_consts if isinstance(text, str))
