"""Runs commands, and turns bad input into one message and a non-zero exit."""

import sys
from collections.abc import Callable

import typer

from knowwhen.evaluation.intake.user_code import describe_error, place_in_user_code

_SUMMARY = "Games whose right answer is known, and exact grades for any policy that plays them."
_BAD_INPUT = (ValueError, TypeError, OSError, ImportError, MemoryError)


def launch(*commands: Callable[..., None]) -> None:
    app = typer.Typer(
        help=_SUMMARY,
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for command in commands:
        app.command(command.__name__.partition("_")[0])(command)
    try:
        app()
    except Exception as error:
        if place_in_user_code(error):
            message = describe_error(error)
        elif isinstance(error, OSError) and error.filename:
            message = f"{error.filename}: {error.strerror}"
        elif isinstance(error, _BAD_INPUT):
            message = str(error)
        else:
            raise
        print(f"error: {message}", file=sys.stderr)
        sys.exit(2)
