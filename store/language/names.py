"""Item names: how they are folded, and how a typed name finds a known one."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from inductdb.store.errors import listing, near_matches

TYPOGRAPHY = str.maketrans("\u2018\u2019\u2010\u2011", "''--", "\u200b\ufeff\u00ad")
NO_ITEM = "the space has no item"
SENSE = re.compile(r"(.+?) ?\([^()]+\)")
# Plural endings with their singulars, the likeliest first. Only a known name is ever accepted,
# so it is harmless that "boxes" also suggests "boxe". But "rates" must not suggest "rat".
ENDINGS = [
    ending.split(">")
    for ending in """
        s> ies>y ses>s xes>x zes>z ches>ch shes>sh oes>o ves>f ves>fe
        mice>mouse lice>louse geese>goose feet>foot teeth>tooth men>man
        children>child oxen>ox people>person dice>die cti>ctus ngi>ngus opi>opus ami>amus ae>a
        eria>erium
    """.split()
]


def tidy(text: str) -> str:
    """Text with plain punctuation and single spaces."""
    return " ".join(unicodedata.normalize("NFC", text.translate(TYPOGRAPHY)).split())


def fold(name: str) -> str:
    """The stored form of a name: case, spaces and underscores make no difference."""
    return tidy(name.lower().replace("_", " "))


def without_sense(name: str) -> str:
    """`bat (animal)` as `bat`."""
    return match[1] if (match := SENSE.fullmatch(name)) else name


def feature_text(feature: str) -> str:
    """A feature as words. pandas tells a repeated column apart by a suffix such as `.1`."""
    return re.sub(r"(?<=\D)\.\d$", "", feature)


def singulars(name: str) -> Iterator[str]:
    for plural, singular in ENDINGS:
        if name.endswith(plural) and not name.endswith("ss"):
            yield name.removesuffix(plural) + singular


def plurals(name: str) -> Iterator[str]:
    """As with `singulars`, most of them are no words."""
    for plural, singular in ENDINGS:
        if name.endswith(singular):
            yield name.removesuffix(singular) + plural


def in_the_singular(names: Sequence[str]) -> list[str]:
    """Each name, or its singular where that is among them too."""
    known = set(names)
    return [next((one for one in singulars(name) if one in known), name) for name in names]


class Unmatched(LookupError):
    """A name has no match. The message is the reason that gets stored."""


class Vocabulary:
    """The names that a space and a taxonomy know.

    With `open_ended`, as in an any-word space, a name that matches nothing stands for itself.
    """

    def __init__(
        self,
        items: Iterable[str],
        aliases: Mapping[str, str] | None = None,
        categories: Collection[str] = (),
        open_ended: bool = False,
    ) -> None:
        own = {item: item for item in items}
        usable = {a: item for a, item in (aliases or {}).items() if open_ended or item in own}
        # A taxonomy may say `birds` where an argument says `bird`.
        groups = {form: name for name in categories for form in singulars(name)}
        groups |= {name: name for name in categories}
        # An open vocabulary lists only familiar words, so there an alias outranks them.
        self.known = groups | own | usable if open_ended else groups | usable | own
        self.open_ended = open_ended
        self.senses: dict[str, list[str]] = defaultdict(list)
        for item in sorted(own):
            if (bare := without_sense(item)) != item:
                self.senses[bare].append(item)

    def find(self, name: str) -> str | None:
        """Try the name, an alias, the singular, and then the only `name (sense)`."""
        bare = name.removeprefix("all ")
        candidates = [name, bare, *singulars(bare)]
        for candidate in candidates:
            if candidate in self.known:
                return self.known[candidate]
        if self.open_ended:
            return bare
        for candidate in candidates:
            if len(senses := self.senses.get(candidate, [])) > 1:
                raise Unmatched(f"{name!r} is ambiguous: it could be {listing(senses)}")
            if senses:
                return senses[0]
        return None

    def match(self, name: str) -> str:
        if (found := self.find(name)) is None:
            raise Unmatched(f"{NO_ITEM} {name!r}{near_matches(name, self.known)}")
        return found

    def get(self, name: str) -> str | None:
        """As `find`, but an ambiguous name has no match."""
        try:
            return self.find(name)
        except Unmatched:
            return None


def several(names: str | Iterable[str]) -> list[str]:
    """One name or many, as a list without repeats. A model's function stands for its name."""
    many: Iterable[Any] = [names] if isinstance(names, str) or callable(names) else names
    return list(dict.fromkeys(name.__name__ if callable(name) else name for name in many))
