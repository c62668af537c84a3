"""The errors that users are meant to read."""

from collections.abc import Iterable


class InductDBError(Exception):
    """A problem that the user can fix. The message names the cause and the fix."""


class InputError(InductDBError):
    """A file, name or option cannot be used as given."""


class NotFoundError(InductDBError):
    """The store has nothing by that name."""


class RefusedError(InductDBError):
    """This login may not do that."""


class NoVectorError(InductDBError):
    """A space that takes any word has not computed an item's vector yet."""


class UnreachableError(InductDBError):
    """The database does not answer. Trying again later may work."""


class EndpointError(InductDBError):
    """A fault of the request, the account or the server, which every prompt would meet."""


def listing(names: Iterable[object], limit: int = 8) -> str:
    """Name a few things, and count the rest."""
    shown = [str(name) for name in names]
    rest = f" and {len(shown) - limit:,} more" if len(shown) > limit else ""
    return ", ".join(shown[:limit]) + rest


def near_matches(name: str, known: Iterable[str]) -> str:
    """A hint to append to a message, or nothing when no known name is close."""
    from rapidfuzz import fuzz, process

    close = process.extract(name, sorted(known), scorer=fuzz.ratio, limit=3, score_cutoff=70)
    return f" (did you mean {' or '.join(repr(match[0]) for match in close)}?)" if close else ""


def unknown(what: str, name: str, known: Iterable[str], fix: str = "") -> NotFoundError:
    """The error for a name that is not among the known ones."""
    names = sorted(known)
    choices = f"Choose from: {listing(names, 20)}." if names else "There are none yet."
    return NotFoundError(
        f"There is no {what} {name!r}{near_matches(name, names)}. {choices} {fix}".strip()
    )
