"""Pseudonyms. A participant's own id never reaches the database."""

import hmac
import json
import re
import secrets
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd
from sqlalchemy import delete, select
from sqlalchemy.dialects.postgresql import insert

from inductdb.store.db.bulk import copy_frame
from inductdb.store.db.database import Database
from inductdb.store.db.schema import NAMESAKES, PSEUDONYM_KEYS
from inductdb.store.db.statements import among
from inductdb.store.formats.table import header_key
from inductdb.store.language.names import fold, tidy

SHOWN = re.compile("p[0-9a-f]{16}")
KNOWN = """
SELECT participant FROM store.set_responses
WHERE entry_id = ANY (ARRAY(SELECT id FROM store.entries WHERE (kind, name) = ('set', %(set)s)))
UNION SELECT participant FROM store.removed_participants WHERE set_name = %(set)s
UNION SELECT participant FROM store.sessions JOIN store.studies ON name = study
WHERE %(set)s = ANY (sets)
"""


@dataclass
class Person:
    number: int
    namesake: int
    """The pseudonym of their id, which is their own number unless another had the id first."""
    levels: dict[str, str] = field(default_factory=dict)
    """The factors that tell them from their namesakes, as `Register.hidden` writes them."""

    def could_have(self, levels: dict[str, str]) -> bool:
        return all(self.levels.get(name, level) == level for name, level in levels.items())


class Register:
    """Everyone who has answered a set, or was removed from it. Hold the set's lock."""

    def __init__(self, db: Database, set_name: str) -> None:
        self.db, self.set_name = db, set_name
        self.key = db.value(select(PSEUDONYM_KEYS.c.key).filter_by(set_name=set_name))
        if self.key is None:
            self.key = secrets.token_bytes(32)
            db.execute(insert(PSEUDONYM_KEYS).values(set_name=set_name, key=self.key))
        self.people = {n: Person(n, n) for n in db.column(KNOWN, {"set": set_name})}
        query = select(*NAMESAKES.c["participant", "namesake", "levels"])
        rows = db.rows(query.filter_by(set_name=set_name))
        self.people |= {row.participant: Person(*row) for row in rows}
        self._by_id: dict[int, list[Person]] = {}
        for person in self.people.values():
            self._by_id.setdefault(person.namesake, []).append(person)

    def pseudonym(self, id: str) -> int:
        """The HMAC of an id under the set's random key, cut to 64 bits."""
        return _signed(hmac.digest(self.key, tidy(id).lower().encode(), "sha256")[:8])

    def shown_as(self, id: str) -> Person | None:
        """One of the set's own pseudonyms, as the views and exports show it, stands for itself."""
        return self.people.get(number_of(id)) if SHOWN.fullmatch(id) else None

    def namesakes(self, namesake: int) -> list[Person]:
        return self._by_id.get(namesake, [])

    def with_ids_of(self, numbers: Iterable[int]) -> dict[int, int]:
        """From everyone who shares an id with one of these pseudonyms, to that id's pseudonym."""
        ids = {self.people[n].namesake if n in self.people else n for n in numbers}
        return {person.number: id for id in ids for person in self.namesakes(id)}

    def hidden(self, namesake: int, levels: Mapping[str, str]) -> dict[str, str]:
        """Levels in a form that can be compared but not read, as it outlasts a removal."""
        return {
            header_key(name): shown(self.pseudonym(f"{namesake} {fold(level)}"))
            for name, level in levels.items()
        }

    def enrol(self, namesake: int, levels: dict[str, str]) -> Person:
        number = namesake
        while number in self.people:
            number = self.pseudonym(f"after {number}")
        self.people[number] = Person(number, namesake, levels)
        return self.people[number]

    def save(self, people: Sequence[Person]) -> None:
        rows = {
            person.number: (person.number, person.namesake, json.dumps(person.levels))
            for person in people
            if person.levels or person.number != person.namesake
        }
        if rows:
            stale = delete(NAMESAKES).filter_by(set_name=self.set_name)
            self.db.execute(stale.where(among(NAMESAKES.c.participant, rows)))
            table = pd.DataFrame(rows.values(), columns=["participant", "namesake", "levels"])
            copy_frame(self.db, NAMESAKES, table.assign(set_name=self.set_name))

    def forget_unused(self) -> None:
        """Drop those whose answers have all gone to others."""
        known = self.db.column(KNOWN, {"set": self.set_name})
        ours = delete(NAMESAKES).filter_by(set_name=self.set_name)
        self.db.execute(ours.where(~among(NAMESAKES.c.participant, known)))


def differing(people: Sequence[Person]) -> list[str]:
    """The factors that tell some namesakes apart."""
    names = sorted({name for person in people for name in person.levels})
    return [name for name in names if len({p.levels.get(name) for p in people}) > 1]


def shown(number: int) -> str:
    """A participant's number as the views show it."""
    return f"p{number % 2**64:016x}"


def number_of(pseudonym: str) -> int:
    return _signed(bytes.fromhex(pseudonym[1:]))


def _signed(eight: bytes) -> int:
    return int.from_bytes(eight, signed=True)
