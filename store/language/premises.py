"""Lists of premises as people type them, negative ones too."""

import re
from functools import lru_cache

from inductdb.store.language.names import fold

NOT = "not "
"""In a list of premises, it begins a negative one. It is so in files, in SQL and in storage."""
NEGATED = re.compile(
    r"(?:(?:but|and) )?(?:not[ :-]+|[!~¬] ?|[\u2212-](?=[^\W\d]))(.+)"
    r"|not ?\((.+)\)"
    r"|(.+?) ?\((?:not|neg|negative|[\u2212-])\)"
)
AFTER_NO_VERB = "".join(
    rf"(?<!\b{verb})" for verb in "do does is are was were has have can will".split()
)
BEFORE_NOT = re.compile(
    rf"(?i)(?:\s*,\s*|(?<!\s){AFTER_NO_VERB}\s+)(?:(?:but|and)\s+)?(?=not\s+\S)(?![^()]*\))"
)
"""What parts a negative premise from the name before it. A sentence's `do not` is no such thing."""
ONLY_PREMISES = "Only a premise of an induction can be negative"


def split_premises(text: str) -> list[str]:
    """A typed list of premises. A comma separates only where there is no semicolon, or a `not`."""
    pieces = re.split(";" if ";" in text else r",(?![^()]*\))", text)
    return [premise for piece in pieces for premise in _premises_in(piece)]


@lru_cache(maxsize=100_000)  # A long file has the same names again and again.
def _premises_in(piece: str) -> tuple[str, ...]:
    return tuple(filter(None, map(typed_premise, BEFORE_NOT.split(" " + piece))))


def typed_premise(text: str) -> str:
    """Folded, with `!cow`, `-cow`, `cow (not)`, `but not cow` and the like as `not cow`."""
    match = NEGATED.fullmatch(name := fold(text))
    return NOT + next(filter(None, match.groups())).strip() if match else name
