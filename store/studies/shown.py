"""A set's rows as participants read them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from inductdb.store import limits
from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue
from inductdb.store.entities.catalogue import Entry
from inductdb.store.entities.sets import row_count
from inductdb.store.entities.spaces.kinds import open_space
from inductdb.store.entities.taxonomies import Taxonomy
from inductdb.store.entities.wording import wording_of
from inductdb.store.errors import InputError
from inductdb.store.language import sentences
from inductdb.store.language.arguments import Argument, Placed
from inductdb.store.studies.design import Kind, Wording

INSTRUCTIONS = {
    False: (
        "You will read short arguments. Take the first sentence of each as a fact, and judge how "
        "far it supports the second. There are no right or wrong answers."
    ),
    True: (
        "You will read statements that one thing is like another. Judge how apt each one is. "
        "There are no right or wrong answers."
    ),
}
"""By whether the task is similarity."""
QUESTIONS: dict[Kind, str] = {
    "rating": "How likely is the conclusion?",
    "similarity": "How alike are they?",
    "choice": "Which argument is the strongest?",
    "similarity_choice": "Which statement is the most apt?",
    "comparison": "Which argument is stronger, and by how much?",
    "similarity_comparison": "Which statement is more apt, and by how much?",
}
ENDS = {
    "rating": ["Very unlikely", "Very likely"],
    "similarity": ["Not at all alike", "Very alike"],
    "comparison": ["A is much stronger", "B is much stronger"],
    "similarity_comparison": ["A is much more apt", "B is much more apt"],
}


@dataclass(frozen=True)
class Row:
    position: int
    id: str
    options: list[Argument]
    pair: str
    """The same for rows that pair up."""
    group: str
    """The same for rows of one effect and condition."""
    graded: Sequence[int] | None = None
    """The scale on which two options are compared, if they are."""

    @property
    def kind(self) -> Kind:
        if self.graded and len(self.options) == 2:
            return "similarity_comparison" if self.options[0].similarity else "comparison"
        if self.options[0].similarity:
            return "similarity_choice" if len(self.options) > 1 else "similarity"
        return "choice" if len(self.options) > 1 else "rating"

    def shown(self, english: sentences.Wording, wording: Wording) -> dict[str, Any]:
        """What the page needs of it. A choice has no `ends`, and a comparison its own `scale`."""
        question = wording.question.get(self.kind) or wording.question.get("all")
        ends = wording.ends.get(self.kind) or wording.ends.get("all")
        return {
            "options": [_text(option, english, wording) for option in self.options],
            "question": question or QUESTIONS[self.kind],
            "ends": ends or ENDS[self.kind] if self.kind in ENDS else [],
        } | ({"scale": self.graded} if self.kind.endswith("comparison") else {})


def english_of(db: Database, space: str | None) -> sentences.Wording:
    """The plurals of a space, or of the default one, and the default taxonomy's categories."""
    return wording_of(
        open_space(db, space) if space or catalogue.default_name(db, "space") else None,
        Taxonomy.default(db),
    )


def check_size(sets: list[Entry]) -> None:
    if sum(map(row_count, sets)) > limits.DESIGNED_ROWS:
        raise InputError(f"An experiment can have at most {limits.DESIGNED_ROWS:,} stimuli.")


def rows_of(placed: Placed, graded: Sequence[int] | None = None) -> list[Row]:
    rows: dict[int, Row] = {}
    for place, argument in zip(placed.places.itertuples(), placed.arguments, strict=True):
        alone = pd.isna(place.pair)
        pair = f"row {place.position}" if alone else f"pair {place.effect} {place.pair}"
        group = f"{place.effect} {place.condition}".lower()
        row = Row(int(place.position), place.id, [], pair, group, graded)
        rows.setdefault(row.position, row).options.append(argument)
    return list(rows.values())


def check_graded(rows: list[Row], option: str) -> None:
    if rows[0].graded and not any(len(row.options) == 2 for row in rows):
        raise InputError(f"{option} is for choices between two, and there is none.")


def instructions(rows: list[Row], wording: Wording) -> str:
    tasks = dict.fromkeys(row.options[0].similarity for row in rows)
    return wording.instructions or "\n\n".join(INSTRUCTIONS[task] for task in tasks)


def _text(argument: Argument, english: sentences.Wording, wording: Wording) -> str:
    argument = replace(argument, property=argument.property or wording.blank or "")
    if argument.similarity or not wording.argument:
        return english.argument(argument)
    claims = {
        "{premises}": english.given(argument),
        "{conclusion}": english.claim([argument.conclusion], argument.property),
    }

    def filled(gap: re.Match[str]) -> str:
        before, claim = gap.string[: gap.start()], claims[gap[0]]
        starts_sentence = re.search(r"(^|[.?!\n]|:\s*[\"\u201c])\s*$", before)
        return claim[0].upper() + claim[1:] if starts_sentence else claim

    return re.sub("{premises}|{conclusion}", filled, wording.argument)
