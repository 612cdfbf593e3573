"""Runs commands, and turns bad input into one message and a non-zero exit."""

import io
import sys
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from functools import wraps
from typing import Annotated, Any

import typer

import knowwhen
from knowwhen.interop.code.errors import describe_error, place_in_user_code

_SUMMARY = "Games whose right answer is known, and exact grades for any policy that plays them."
_BAD_INPUT = (ValueError, TypeError, OSError, ImportError)


def launch(*commands: Callable[..., None]) -> None:
    """Runs the command line. A command is named by its function, up to any underscore."""
    app = typer.Typer(
        help=_SUMMARY,
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    if len(commands) > 1:  # A callback would make a lone script ask for its command's name.
        app.callback()(_common_flags)
    for command in commands:
        app.command(command.__name__.partition("_")[0])(_reporting_errors(command))
    if isinstance(sys.stdout, io.TextIOWrapper):  # The locale may not encode a user's names.
        sys.stdout.reconfigure(errors="backslashreplace")
    asks_for_help = len(commands) > 1 and sys.argv[1:2] == ["help"]
    with redirect_stdout(sys.stdout), redirect_stderr(sys.stderr):  # A command may replace them.
        app([*sys.argv[2:], "--help"] if asks_for_help else None)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"knowwhen {knowwhen.__version__}")
        raise typer.Exit


_VERSION = typer.Option(
    "--version", "-V", callback=_print_version, is_eager=True, help="Show the version and exit."
)


def _common_flags(version: Annotated[bool, _VERSION] = False) -> None:
    pass


def _reporting_errors(command: Callable[..., None]) -> Callable[..., None]:
    """Wraps a command so that a user's error is printed as one line, with exit status 2.

    It has to be caught inside Typer, which would take an `EOFError` in a user's code for Ctrl-D.
    """

    @wraps(command)
    def run(*arguments: Any, **options: Any) -> None:
        try:
            command(*arguments, **options)
        except (Exception, SystemExit) as error:
            if (message := _message(error)) is None:
                raise
            print(f"error: {message}", file=sys.stderr)
            raise typer.Exit(2) from None

    return run


def _message(error: BaseException) -> str | None:
    """Returns the message for an error, or None if it is not the user's fault."""
    if place_in_user_code(error):
        return describe_error(error)
    if isinstance(error, MemoryError):
        return "there is not enough memory; ask for a smaller game or fewer of something"
    if isinstance(error, BrokenPipeError):  # The reader has left, and Typer then ends quietly.
        return None
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error) if isinstance(error, _BAD_INPUT) else None
