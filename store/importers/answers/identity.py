"""Who gave each answer, when ids may start again in each arm or study.

An id with the levels of the factors that vary between people is a candidate. It is the stored
person who has that id and those levels. Where the store lacks the levels, their answers decide.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from inductdb.store.entities.participants import Person, Register, differing
from inductdb.store.entities.removed import barred
from inductdb.store.entities.responses import NO_TRIAL
from inductdb.store.errors import InputError, listing
from inductdb.store.formats.table import header_key
from inductdb.store.importers.answers.factors import ARM, OCCASION, UNIQUE_ID
from inductdb.store.importers.answers.layout import Layout

ALIKE = 0.75
"""Two lists of answers that agree so far are taken for one, with some corrected."""


@dataclass
class Candidate:
    typed: str
    namesake: int
    levels: dict[str, str]
    person: Person | None = None


def with_namesakes(register: Register, given: pd.DataFrame) -> pd.DataFrame:
    """Add the pseudonym of each id as `namesake`, and whether it is a `unique id`."""
    codes, ids = given["typed"].factorize()
    known = [register.shown_as(id) for id in ids]
    numbers = [p.number if p else register.pseudonym(id) for id, p in zip(ids, known, strict=True)]
    unique = [bool(p or UNIQUE_ID.fullmatch(id)) for id, p in zip(ids, known, strict=True)]
    given["namesake"] = np.array(numbers, np.int64)[codes]
    given["unique id"] = np.array(unique, bool)[codes] & (given["rest"] == "")
    return given


def between_people(
    given: pd.DataFrame, levels: pd.DataFrame, layout: Layout, varied: list[str]
) -> list[str]:
    """The factors that have one level for each person. `levels` has a row for each answer.

    `varied` are those of which a stored person has several.
    """
    codes = {name: pd.Series(cells.factorize()[0], given.index) for name, cells in levels.items()}
    within, stated = (set(map(header_key, names)) for names in (layout.within, layout.between))
    person, between = given["namesake"], []

    def likeliest_first(name: str) -> tuple[bool, int]:
        changes = int(np.count_nonzero(np.diff(codes[name])))
        return header_key(name) not in stated and not ARM.fullmatch(header_key(name)), changes

    for name in sorted(levels, key=likeliest_first):
        key, level = header_key(name), codes[name].where(codes[name] >= 0)
        if key in within or (key not in stated and (OCCASION.fullmatch(key) or name in varied)):
            continue
        of_person = level.groupby([person, given["file"]], sort=False)
        several = of_person.transform("min") < of_person.transform("max")
        if several.any() and key not in stated:
            answers = given.assign(person=person, level=level)[several & ~given["unique id"]]
            if not _restarts(answers, name):
                continue
        between.append(name)
        person = person.groupby([person, _filled(level, given)], dropna=False, sort=False).ngroup()
    return between


def _restarts(answers: pd.DataFrame, factor: str) -> bool:
    """Whether ids that one file has under several levels are those of several people."""
    if answers.empty or ARM.fullmatch(header_key(factor)) or answers["wide"].any():
        return not answers.empty
    id = ["file", "person"]
    trials = answers[answers["trial"] != NO_TRIAL].drop_duplicates([*id, "trial", "level"])
    if len(trials) and not trials.duplicated([*id, "trial"]).any():
        return False
    if answers.drop_duplicates([*id, "stimulus", "level"]).duplicated([*id, "stimulus"]).any():
        return True
    level_after_level = answers["level"].diff().ne(0).groupby(answers["file"]).sum().max()
    if level_after_level <= answers["level"].nunique() and (
        answers.groupby("file")["person"].nunique().max() > 1
    ):
        raise InputError(
            f"In {answers['source'].iloc[0]}, the same ids come again under each {factor!r}, with "
            f"other stimuli. If they are other people, add --between '{factor}'. If they are the "
            f"same, add --within '{factor}'."
        )
    return False


def _filled(level: pd.Series, given: pd.DataFrame) -> pd.Series:
    """A row without a level belongs to the person whose rows are before it."""
    if not level.hasnans:
        return level
    person = [given["file"], given["namesake"], given["rest"], given["row"] * given["wide"]]
    filled = level.groupby(person).ffill().groupby(person).bfill()
    # Unless it would have them answer twice.
    answer = [*person, filled, given["stimulus"]]
    twice = level.notna().groupby(answer).transform("max").eq(True) & level.isna()
    return level.where(twice.groupby(person).transform("max"), filled)


def candidates(
    register: Register, given: pd.DataFrame, levels: pd.DataFrame, layout: Layout
) -> tuple[pd.Series, list[Candidate]]:
    """The number of each answer's candidate, and those. `levels` has the factors between people."""
    levels = pd.DataFrame(
        {name: _filled(cells, given) for name, cells in levels.items()}, given.index
    )
    stated = set(map(header_key, layout.between))
    splitting = [
        cells if header_key(name) in stated else cells.mask(given["unique id"])
        for name, cells in levels.items()
    ]
    keys = [given["namesake"], given["rest"], *splitting]
    number = given.groupby(keys, dropna=False, sort=False).ngroup()
    firsts = given.loc[~number.duplicated(), ["typed", "namesake", "rest", "unique id"]]
    own_levels = levels.loc[firsts.index].assign(
        **{"other cells": firsts["rest"].replace("", None)}
    )
    found = []
    for (typed, namesake, _, unique), own in zip(
        firsts.itertuples(index=False), own_levels.to_dict("records"), strict=True
    ):
        person = register.shown_as(typed)
        namesake = person.namesake if person else namesake
        telling = {
            n: v
            for n, v in own.items()
            if pd.notna(v) and (person or not unique or header_key(n) in stated)
        }
        found.append(Candidate(typed, namesake, register.hidden(namesake, telling), person))
    return number, found


def recognise(
    register: Register,
    found: list[Candidate],
    given: pd.DataFrame,
    stored: pd.DataFrame,
    relabel: bool,
) -> list[Person]:
    """The person that each candidate is, who may be new. `given` numbers its `candidate`."""
    doubtful: dict[int, list[Person]] = {}
    for number, candidate in enumerate(found):
        if candidate.person:
            continue
        namesakes = register.namesakes(candidate.namesake)
        certain = [p for p in namesakes if candidate.levels.items() <= p.levels.items()]
        if len(certain) == 1 and not (relabel and len(namesakes) > 1):
            candidate.person = certain[0]
        elif possible := [p for p in namesakes if relabel or p.could_have(candidate.levels)]:
            doubtful[number] = possible
    if doubtful:
        _match_by_answers(register, found, doubtful, given, stored)
    people = []
    for number, candidate in enumerate(found):
        person, rivals = candidate.person, doubtful.get(number, [])
        if not person and sum(candidate.levels.items() <= p.levels.items() for p in rivals) > 1:
            raise InputError(
                f"Several people in {register.set_name} have the id {candidate.typed!r}. Say which "
                f"this is, with --factor for {listing(differing(rivals))}."
            )
        people.append(person or register.enrol(candidate.namesake, {}))
        people[-1].levels = people[-1].levels | candidate.levels
    register.save(people)
    return people


def _match_by_answers(
    register: Register,
    found: list[Candidate],
    doubtful: dict[int, list[Person]],
    given: pd.DataFrame,
    stored: pd.DataFrame,
) -> None:
    taken = {candidate.person.number for candidate in found if candidate.person}
    pairs = pd.DataFrame(
        [(n, p.number) for n, people in doubtful.items() for p in people if p.number not in taken],
        columns=["candidate", "participant"],
        dtype=np.int64,
    )
    ours = given[["candidate", "stimulus", "value"]].drop_duplicates(["candidate", "stimulus"])
    theirs = stored[["participant", "stimulus", "value"]].drop_duplicates(
        ["participant", "stimulus"]
    )
    both = pairs.merge(ours).merge(theirs, on=["participant", "stimulus"])
    same = (both["value_x"] == both["value_y"]).groupby([both["candidate"], both["participant"]])
    pairs = pairs.join(same.mean().rename("agreement"), on=["candidate", "participant"])
    # One person's answers can match by chance, so it is the file that is or is not a stored one.
    best = pairs.groupby("participant")["agreement"].max().dropna()
    is_known = len(taken) + (best >= ALIKE).sum() >= (len(taken) + len(best)) / 2
    removed = ~pairs["participant"].isin(stored["participant"])
    out = set(barred(register.db, register.set_name))
    likely = pairs[is_known & (pairs["agreement"].notna() | removed)]
    ranked = likely.sort_values("agreement", ascending=False, kind="stable")
    for number, participant, _ in ranked.itertuples(index=False):
        # If it is not known which of an id's people withdrew, all of them stay out.
        if not found[number].person and (participant not in taken or participant in out):
            found[number].person = register.people[participant]
            taken.add(participant)
