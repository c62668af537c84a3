"""Answers as they come from files, made into rows of `set_responses`."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from inductdb.store.db.database import Database
from inductdb.store.entities.catalogue import require_owner
from inductdb.store.entities.cells import Cell, cells_of, intern_cells, levels_of, scales_of
from inductdb.store.entities.participants import Register
from inductdb.store.entities.removed import barred
from inductdb.store.entities.responses import answer_count, move_responses, raters, stored_responses
from inductdb.store.entities.sessions import study_scale
from inductdb.store.entities.sets import MARK_COLUMN
from inductdb.store.errors import InputError, listing
from inductdb.store.importers.answers import factors, identity, repeats, scales, sittings
from inductdb.store.importers.answers.annotating import annotate
from inductdb.store.importers.answers.files import ResponseFile
from inductdb.store.importers.answers.layout import Layout
from inductdb.store.importers.answers.regrouping import regrouped
from inductdb.store.importers.matching import Match, Versions


@dataclass
class Arrivals:
    """`given` has a row for each answer, and `levels` its level of each factor, or NaN."""

    db: Database
    versions: Versions
    matches: list[Match]
    layout: Layout
    left_out: Counter[str]
    notes: list[str] = field(default_factory=list)
    given: pd.DataFrame = field(init=False)
    levels: pd.DataFrame = field(init=False)
    stored: pd.DataFrame = field(init=False)
    """What the people with the given ids have answered already."""
    moved: int = 0

    def __post_init__(self) -> None:
        self.name = self.versions.named.entry.name
        require_owner(self.db, self.versions.named.entry)
        self.register = Register(self.db, self.name)
        self.raters = self._raters()
        self._read()
        self._identify()
        self._leave_out(sittings.repeated(self.given, self.levels))
        self._number()
        theirs = self._levels_of(self.stored)
        self._leave_out(sittings.after_a_stored_one(self.given, self.levels, self.stored, theirs))
        self._regroup()
        self._refuse_bundled()
        self._give_cells()
        self.annotated = annotate(self.db, self.name, self.given, self.stored, self.layout.relabel)
        raters = self._raters() if self.annotated else self.raters
        new = self.given[self.given["new"] & self.given["rated"]]
        if new["low"].hasnans and (ends := study_scale(self.db, self.name)):
            raise InputError(
                f"A study collects ratings for {self.name} on a scale from {ends[0]} to {ends[1]}. "
                "State that of these files with --scale LOW HIGH."
            )
        scales.refuse_mixed_scales(self.files, new, self.levels, raters)
        if raters["scale_low"].notna().any() and (unstated := raters["scale_low"].isna()).any():
            count = raters["answers"][unstated].sum()
            self.notes.append(
                f"{count:,} stored ratings have no scale yet. Import them with theirs."
            )

    def _raters(self) -> pd.DataFrame:
        ends = scales_of(cells_of(self.db, self.name))
        return raters(self.db, self.versions.entries).join(ends, on="cell")

    def _read(self) -> None:
        self.files = [
            ResponseFile(m.table, m.index, self.layout, self.left_out) for m in self.matches
        ]
        parts = []
        for number, file in enumerate(self.files):
            answers, entry = file.read(), file.index.entry
            answers["stimulus"] = self.versions.stimuli[entry.id][answers["position"]]
            levels = factors.read_levels(file, answers).add_prefix("=")
            answers = sittings.with_starts(file, answers)
            facts = {"file": number, "entry": entry.id}
            parts.append(answers.assign(wide=file.wide, **facts).join(levels))
        given = pd.concat(parts, ignore_index=True)
        given["source"] = pd.Categorical([file.table.source for file in self.files])[given["file"]]
        given = scales.without_codes(self.files, given, self.raters, self.left_out)
        if given.empty:
            raise InputError("There is no answer to store. Check --stimulus, --value and --where.")
        named = [column for column in given if column.startswith("=")]
        levels = pd.DataFrame({column[1:]: given.pop(column) for column in named}, given.index)
        self.levels = factors.in_stored_spelling(levels, levels_of(cells_of(self.db, self.name)))
        self.given = identity.with_namesakes(self.register, given)

    def _identify(self) -> None:
        given, register = self.given, self.register
        numbers = given["namesake"].unique().tolist()
        self.stored = self._stored(register.with_ids_of(numbers))
        own = self.stored[["participant", "cell"]].drop_duplicates()
        counts = self._levels_of(own).groupby(own["participant"].to_numpy()).nunique()
        varied = [name for name in counts if counts[name].max() > 1]
        between = identity.between_people(given, self.levels, self.layout, varied)
        given["candidate"], found = identity.candidates(
            register, given, self.levels[between], self.layout
        )
        factors.refuse_hidden_factor(self.files, given, self.levels)
        people = identity.recognise(register, found, given, self.stored, self.layout.relabel)
        given["participant"] = np.array([p.number for p in people], np.int64)[given["candidate"]]
        given["namesake"] = np.array([p.namesake for p in people], np.int64)[given["candidate"]]
        for name, level in self.levels.items():
            varies = "between" if name in between else "within"
            self.notes.append(
                f"Factor {name}, {varies} people: {listing(sorted(level.dropna().unique()))}."
                + (f" {level.isna().sum():,} answers have no level." if level.hasnans else "")
            )
        self.notes += dict.fromkeys(note for file in self.files for note in file.notes)
        if (given["rest"] != "").any():
            self.notes.append(
                "With no column of participants, each wide row, or each log, is one person."
            )
        elif reused := len({p.number for p in people if p.number != p.namesake}):
            self.notes.append(f"{reused:,} people have an id that another has under other levels.")
        removed = given["participant"].isin(barred(self.db, self.name))
        self.left_out["responses of removed participants"] = int(removed.sum())
        self.given, self.levels = given[~removed], self.levels[~removed]

    def _stored(self, namesakes: dict[int, int]) -> pd.DataFrame:
        """What some people answered, in every version."""
        parts = []
        for entry in self.versions.entries:
            answers = stored_responses(self.db, entry.id, list(namesakes))
            stimulus = self.versions.stimuli[entry.id][answers["position"]]
            parts.append(answers.assign(entry=entry.id, stimulus=stimulus))
        stored = pd.concat(parts, ignore_index=True).sort_values("repeat", kind="stable")
        return stored.assign(namesake=stored["participant"].map(namesakes).astype(np.int64))

    def _number(self) -> None:
        """Give each answer its `repeat`, and say whether it is `new`."""
        given, layout, key = self.given, self.layout, repeats.KEY
        stored = self.stored.drop_duplicates(key)
        theirs = self._levels_of(stored)
        theirs = theirs[theirs.columns.intersection([] if layout.relabel else self.levels.columns)]
        given["repeat"] = repeats.repeat_numbers(given, self.levels, stored, theirs)
        given["new"] = True
        if len(stored):
            given["new"] = ~given.set_index(key).index.isin(stored.set_index(key).index)

    def _levels_of(self, answers: pd.DataFrame) -> pd.DataFrame:
        """A row for each of some stored answers, and a column for each factor."""
        return levels_of(cells_of(self.db, self.name)).loc[answers["cell"]]

    def _leave_out(self, again: pd.Series) -> None:
        self.left_out["responses of people who went through the page again"] += int(again.sum())
        if again.any():
            self.given, self.levels = self.given[~again], self.levels[~again]

    def _regroup(self) -> None:
        """No stored answer comes again as new because its person is now taken for another."""
        given, layout = self.given, self.layout
        if self.stored.empty or not (layout.factors or (given["rest"] != "").any()):
            return
        stated = layout.within or layout.between
        if stated or layout.relabel:
            theirs = self._levels_of(self.stored)
            if len(moving := regrouped(given, self.levels, self.stored, theirs)):
                move_responses(self.db, moving)
                self.register.forget_unused()
                self.moved = len(moving.drop_duplicates(repeats.KEY))
                people = dict(zip(given["participant"], given["namesake"], strict=True))
                self.stored = self._stored(self.register.with_ids_of(people) | people)
                self._number()
        if not stated:
            stored = self.stored.drop_duplicates(repeats.KEY)
            repeats.refuse_twins(given, stored, answer_count(self.db, self.versions.named.entry))

    def _refuse_bundled(self) -> None:
        """A bundle has no key, so its people's own ids would count as other people's."""
        first = min(self.versions.entries, key=lambda entry: entry.version)
        if "bundle" in first.details and answer_count(self.db, first):
            strangers = set(self.given["participant"]) - set(self.stored["participant"])
            if strangers:
                raise InputError(
                    f"{self.name} came from a bundle, so its people cannot be told from these, and "
                    "some would count twice. Import the stimuli and these files under another name."
                )

    def _give_cells(self) -> None:
        given = self.given
        keys = [given["low"], given["high"], *(level for _, level in self.levels.items())]
        number = given.groupby(keys, dropna=False, sort=False).ngroup()
        first = given.index[~number.duplicated()]
        wanted = [
            Cell(
                {
                    name: level
                    for name, level in zip(self.levels, levels, strict=True)
                    if pd.notna(level)
                },
                None if np.isnan(low) else (low, high),
            )
            for levels, (low, high) in zip(
                self.levels.loc[first].to_numpy(),
                given.loc[first, ["low", "high"]].to_numpy().tolist(),
                strict=True,
            )
        ]
        given["cell"] = np.array(intern_cells(self.db, self.name, wanted), np.int32)[number]

    def unused_columns(self) -> list[str]:
        headers = (
            header
            for file in self.files
            for column, header in enumerate(file.table.headers)
            if header and column not in file.used and header != MARK_COLUMN
        )
        return list(dict.fromkeys(headers))
