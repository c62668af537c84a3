"""The command that gives a table, to show beneath it."""

import shlex
from collections.abc import Sequence

from inductdb.store.language.names import several


def command(
    words: list[str], by: str | Sequence[str] = (), models: str | Sequence[str] = ()
) -> str:
    """As it is typed in a shell."""
    options = [("--by", name) for name in several(by)] + [("-m", name) for name in several(models)]
    return shlex.join(["inductdb", *words, *(word for option in options for word in option)])
