"""Says where users' code went wrong."""

import traceback
from pathlib import Path

from .libraries import is_users_file

_LONGEST_MESSAGE = 1000  # A user's error may hold a whole array or file.
_LIKELY_CAUSES = {
    EOFError: "nobody can answer input() here",
    SystemExit: "the code called exit() or sys.exit()",
}


def place_in_user_code(error: BaseException) -> str | None:
    """The last line of a user's file that the error passed through."""
    places = [
        (frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        places.append((error.filename, error.lineno))
    own = [f"{Path(file).name}, line {line}" for file, line in places if is_users_file(file)]
    return own[-1] if own else None


def describe_error(error: BaseException) -> str:
    message = error.msg if isinstance(error, SyntaxError) else str(error)
    if len(message := str(message)) > _LONGEST_MESSAGE:
        message = f"{message[:_LONGEST_MESSAGE]}..."
    text = type(error).__name__ + (f": {message}" if message else "")
    if place := place_in_user_code(error):
        text += f" ({place})"
    cause = _LIKELY_CAUSES.get(type(error))
    is_likely = cause and (isinstance(error, SystemExit) or "reading a line" in message)
    return f"{text}; {cause}" if is_likely else text
