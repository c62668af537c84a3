"""Whether what a file states is a stored argument in other words.

A file may hold what a participant saw, such as a sentence or an image's name. That agrees with the
argument if it mentions the right things.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from inductdb.store.db.database import Database
from inductdb.store.entities.spaces.kinds import all_spaces
from inductdb.store.entities.taxonomies import Taxonomy
from inductdb.store.entities.wording import wording_of
from inductdb.store.language.arguments import Argument, Arguments
from inductdb.store.language.names import fold, singulars, without_sense
from inductdb.store.language.sentences import Wording

NEGATION = re.compile(r"\b(cannot|not|never|no)\b|n't\b")


@dataclass
class Rewording:
    """`known` gives all the arguments of the set, whose own words must be stated exactly."""

    db: Database
    known: Callable[[], list[Arguments]]
    blank_stays_blank: bool
    """Participants see a blank property in any words, but a model would read those words."""

    def agrees(self, said: Argument, stored: Argument) -> bool:
        return (
            self._premises_agree(said, stored)
            and self._names_agree([said.conclusion], [stored.conclusion])
            and self._properties_agree(said.property, stored.property)
        )

    def _premises_agree(self, said: Argument, stored: Argument) -> bool:
        if said.negatives:
            return bool(stored.negatives) and (
                self._names_agree(said.negatives, stored.negatives)
                and self._names_agree(said.premises, stored.premises)
            )
        text = ", ".join(said.premises)
        # It may be a sentence, as in `robins fly, but cows do not fly`.
        parts = re.split(r"\bbut\b|[.;]", text)
        negated = " ".join(part for part in parts if NEGATION.search(part))
        negative_property = NEGATION.search(stored.property.lower())
        if not stored.negatives or _is_a_code(text):
            denies = not negative_property and any(self._shows(negated, p) for p in stored.premises)
            return not denies and self._names_agree(said.premises, stored.premises)
        denied = negated
        if negative_property and negated:  # As in `robins cannot swim, but cows can swim`.
            denied = " ".join(part for part in parts if not NEGATION.search(part))
        elif negative_property and not (
            stored.premises or _same_names(said.premises, stored.negatives)
        ):
            denied = text
        shown = (self._shows(denied, name) for name in stored.negatives)
        return all(shown) and all(self._shows(text, name) for name in stored.premises)

    def _names_agree(self, said: Sequence[str], stored: Sequence[str]) -> bool:
        if not any(said) or _same_names(said, stored):
            return True
        if all(map(self._is_known, said)):
            return False
        text = ", ".join(said)
        if _is_a_code(text):
            return True
        strangers = [
            piece for piece in said if not any(self._shows(piece, name) for name in stored)
        ]
        if any(len(piece.split()) > 2 for piece in said):  # A sentence has other words too.
            strangers = [piece for piece in strangers if self._is_known(piece)]
            strangers += self._joined_to(text, stored)
        return not strangers and all(self._shows(text, name) for name in stored)

    def _joined_to(self, text: str, stored: Sequence[str]) -> list[str]:
        """Other items that an `and` joins to one of the right ones, as in `robins and cows`."""
        own = " ".join(stored)
        couples = re.findall(r"(\w+),? and (?=(\w+))", text)
        return [
            other
            for couple in couples
            for one, other in (couple, couple[::-1])
            if _mentions(own, one) and self._is_known(other)
            if not any(_mentions(form, other) for name in stored for form in self._forms(name))
        ]

    def _properties_agree(self, said: str, stored: str) -> bool:
        if not said or spellings(said) & spellings(stored) or _is_a_code(said):
            return True
        if self._is_known(said):
            return False
        if not stored:
            return not self.blank_stays_blank or bool({"x", "blank", "property"} & {*_words(said)})
        # The verb and the small words change with the subject.
        first, *rest = _words(stored) or [stored]
        telling = [word for word in rest if len(word) > 3 and word != "their"] or [
            [first, *rest][-1]
        ]
        negated = [bool(NEGATION.search(text.lower())) for text in (said, stored)]
        return negated[0] == negated[1] and all(_mentions(said, word) for word in telling)

    def _shows(self, text: str, name: str) -> bool:
        return _mentions(text, name) or any(_mentions(text, form) for form in self._forms(name))

    def _forms(self, name: str) -> Iterator[str]:
        """The name, and what the store's spaces make of it, such as `rhinos` for a rhinoceros."""
        yield name
        for wording in self._wordings:
            item = wording.vocabulary.get(name)
            yield from (alias for alias, of in wording.vocabulary.known.items() if of == item)
            yield wording.noun(name)[0]

    def _is_known(self, text: str) -> bool:
        return not spellings(text).isdisjoint(self._spellings)

    @cached_property
    def _spellings(self) -> set[str]:
        texts = {
            text for arguments in self.known() for text in arguments.names + arguments.properties
        }
        return {spelling for text in texts for spelling in spellings(text)}

    @cached_property
    def _wordings(self) -> list[Wording]:
        taxonomy = Taxonomy.default(self.db)
        return [wording_of(space, taxonomy) for space in (None, *all_spaces(self.db))]


@lru_cache(maxsize=100_000)
def spellings(name: str) -> frozenset[str]:
    """`All birds` may be `birds` or `bird`. A property is taken as one long name."""
    bare = fold(name).removeprefix("all ").rstrip(".")
    return frozenset([bare, *singulars(bare)])


def _same_names(first: Sequence[str], second: Sequence[str]) -> bool:
    """Whether two lists have the same names, in any order, and in the singular or plural."""
    matches = [[bool(spellings(a) & spellings(b)) for b in second] for a in first]
    both_ways = all(map(any, matches)) and all(map(any, zip(*matches, strict=True)))
    return both_ways and len(first) == len(second)


def _is_a_code(text: str) -> bool:
    """Such as the number of premises."""
    return not any(character.isalpha() for character in text)


def _words(text: str) -> list[str]:
    """Runs of letters, and of digits. A line break may be written out."""
    return re.findall(r"[^\W\d]+|\d+", fold(text).replace("\\n", " "))


def _mentions(text: str, name: str) -> bool:
    """Whether a text has all the words of a name, or has them run together."""
    present = {spelling for word in _words(text) for spelling in spellings(word)}
    words = _words(without_sense(fold(name)).removeprefix("all "))
    return all(spellings(word) & present for word in words) or "".join(words) in present
