"""What to tell a user when something fails."""

import psycopg

from inductdb.store.errors import InductDBError, RefusedError


def message_for(error: Exception) -> str | None:
    """None if the error is a bug, and deserves its traceback."""
    first_line = str(error).partition("\n")[0]
    if isinstance(error, InductDBError | OSError):
        return str(error)
    if is_refusal(error):
        return f"The database refused: {first_line}. Your role does not allow that."
    if isinstance(error, psycopg.OperationalError):
        return f"The database failed: {first_line}. Nothing is half stored, so run it again."
    return None


def is_refusal(error: Exception) -> bool:
    return isinstance(error, RefusedError | psycopg.errors.InsufficientPrivilege)
