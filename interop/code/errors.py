"""Describes an error in a user's code in one line, with the place where it arose."""

import traceback
from pathlib import Path

from ...core.libraries import is_users_file

_LONGEST_MESSAGE = 1000  # A user's error may hold a whole array or file.


def place_in_user_code(error: BaseException) -> str | None:
    """Returns the last line of a user's file that the error passed through."""
    places = [
        (frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        places.append((error.filename, error.lineno))
    own = [f"{Path(file).name}, line {line}" for file, line in places if is_users_file(file)]
    return own[-1] if own else None


def describe_error(error: BaseException) -> str:
    message = str(error.msg if isinstance(error, SyntaxError) else error)
    if len(message) > _LONGEST_MESSAGE:
        message = f"{message[:_LONGEST_MESSAGE]}..."
    text = type(error).__name__ + (f": {message}" if message else "")
    if place := place_in_user_code(error):
        text += f" ({place})"
    if type(error) is SystemExit:
        text += "; the code called exit() or sys.exit()"
    elif type(error) is EOFError and "reading a line" in message:
        text += "; nobody can answer input() here"
    return text
