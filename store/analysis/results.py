"""A set's rows beside its human data and its models' scores, as the analyses read them."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import any_, func, select

from inductdb.store.db.bulk import frame, long_frame, read_numbers
from inductdb.store.db.database import Database
from inductdb.store.db.schema import ENTRIES, SET_RESPONSES
from inductdb.store.db.views import NAMED_MODELS, OPTION_ROWS, SET_MODELS, STIMULUS_ROWS
from inductdb.store.entities.catalogue import Entry
from inductdb.store.entities.cells import Cell, Scale, cells_of, levels_of, scales_of
from inductdb.store.entities.covariates import covariate_columns, covariate_names
from inductdb.store.entities.labels import current_models
from inductdb.store.entities.responses import RESPONSE_TYPES, raters
from inductdb.store.entities.scores import keys_of, scores_of, set_models
from inductdb.store.entities.spaces.kinds import open_space
from inductdb.store.errors import InputError, listing, unknown
from inductdb.store.formats.table import header_key
from inductdb.store.language.names import several
from inductdb.store.language.sentences import BLANK_NOTE
from inductdb.store.progress import log, progress

STORED = "position option id premises conclusion property task effect condition pair human human_n"
COLUMNS = [*STORED.split(), "n_premises"]
OPTIMISTIC = "fitted on this set, so the fit is optimistic"
SCORE_TYPES: dict[str, type] = {"position": np.int32, "option": np.int32, "score": np.float64}


@dataclass
class Results:
    """`rows` and `scores` are indexed by position and option, which is 0 outside a choice."""

    db: Database
    entry: Entry
    wanted: str | Sequence[str] = ()

    @cached_property
    def rows(self) -> pd.DataFrame:
        """`COLUMNS`, and then the covariates."""
        query = select(
            *STIMULUS_ROWS.c[*STORED.split()],
            func.cardinality(STIMULUS_ROWS.c.premise_list).label("n_premises"),
            *covariate_columns(self.entry, STIMULUS_ROWS),
        )
        rows = long_frame(self.db, query.where(STIMULUS_ROWS.c.entry_id == self.entry.id))
        rows = rows.rename(columns=covariate_names(self.entry, COLUMNS))
        return _with_graded(rows.set_index(["position", "option"]).sort_index(), self.preference)

    @cached_property
    def preference(self) -> pd.Series:
        """For each option of a graded comparison, how far people are for it, from 0 to 1."""
        query = select(
            *OPTION_ROWS.c["position", "option"], OPTION_ROWS.c.preference.label("score")
        )
        query = query.filter_by(entry_id=self.entry.id).where(OPTION_ROWS.c.preference.is_not(None))
        found = read_numbers(self.db, SCORE_TYPES, query)
        return found.set_index(["position", "option"])["score"].sort_index()

    @cached_property
    def models(self) -> pd.DataFrame:
        """The facts about each model, by its label."""
        labels = current_models(self.db, self.entry, self.wanted)
        query = select(SET_MODELS).filter_by(entry_id=self.entry.id, current=True)
        return frame(self.db, query).set_index("model").loc[labels]

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A column for each model. One that has not finished is left out, or if wanted, refused."""
        columns, unfinished, name = {}, [], self.entry.pinned_name
        with progress("Reading scores", len(self.models)) as advance:
            for label in self.models.index:
                if (found := self.scores_of(label)) is None:
                    unfinished.append(label)
                else:
                    columns[label] = found
                advance(1)
        if unfinished and several(self.wanted):
            label = unfinished[0]
            raise InputError(
                f"{label} has not scored all of {name}. Run: inductdb score {name} -m {label}"
            )
        if unfinished:
            log.info(
                "Left out until `inductdb score` has finished them on %s: %s.",
                self.entry.name,
                listing(map(repr, unfinished)),
            )
        return pd.DataFrame(columns, self.rows.index)

    def scores_of(self, label: str) -> pd.Series | None:
        """None unless it has finished, since which rows it has would depend on other sets."""
        if (model := set_models(self.db, self.entry).get(label)) is None:
            return None
        found = scores_of(self.db, model, self._keys)["score"]
        if len(found) < len(self._keys) and not model.imported_id:
            return None
        return found.reindex(self._keys.index).set_axis(self.rows.index)

    @cached_property
    def _keys(self) -> pd.DataFrame:
        return keys_of(self.db, self.entry).sort_values(["position", "option"], ignore_index=True)

    @cached_property
    def responses(self) -> pd.DataFrame:
        """Those that are not excluded. `value` is on the scale of `human`.

        A graded comparison has `for_first`, from 0 for the second option to 1 for the first.
        """
        query = select(SET_RESPONSES).filter_by(entry_id=self.entry.id, excluded=False)
        responses = read_numbers(self.db, RESPONSE_TYPES, query)
        responses = responses.sort_values(["position", "participant", "repeat"], ignore_index=True)
        may_be_graded = self.entry.details["choices"] and any(c.scale for c in self.cells.values())
        if not may_be_graded and len(self.rating_scales) < 2:
            return responses.dropna(subset="value")
        chosen = responses["position"].isin(self.rows.query("option > 0").index.get_level_values(0))
        low, high = scales_of(self.cells).loc[responses["cell"]].to_numpy().T
        share = (responses["value"] - low) / (high - low)
        if (graded := chosen & share.notna()).any():
            compared = responses["position"].isin(responses["position"][graded])
            responses["for_first"] = (1 - share).fillna(2 - responses["option"]).where(compared)
        if len(self.rating_scales) > 1:
            responses["value"] = responses["value"].where(chosen, 100 * share)
        return responses.dropna(subset="value")

    @cached_property
    def cells(self) -> dict[int, Cell]:
        return cells_of(self.db, self.entry.name)

    @cached_property
    def rating_scales(self) -> set[Scale]:
        """The stated scales, apart from those of graded comparisons."""
        used = (
            set(raters(self.db, [self.entry])["cell"])
            if self.entry.details["choices"]
            else self.cells
        )
        return {scale for id in used if (scale := self.cells[id].scale)}

    @cached_property
    def levels(self) -> pd.DataFrame:
        """A column for each factor, and a row for each `cell` of the responses."""
        return levels_of(self.cells)

    def factor(self, name: str) -> str | None:
        """The factor that a typed name means, if it means one."""
        return next((f for f in self.levels if header_key(f) == header_key(name)), None)

    def among(self, responses: pd.DataFrame) -> Results:
        """The set as if it had only some of its responses, and no other human data."""
        position, option = (self.rows.index.get_level_values(n) for n in ("position", "option"))
        ratings = responses.groupby("position")["value"].agg(["mean", "size"]).reindex(position)
        made = responses[responses["option"] > 0]
        votes = made.groupby(["position", "option"]).size().reindex(self.rows.index, fill_value=0)
        voters = made.groupby("position").size().reindex(position).to_numpy()
        part = copy(self)
        part.responses, part.scores, part.models = responses, self.scores, self.models
        first = (
            responses.get("for_first", pd.Series()).groupby(responses["position"]).mean().dropna()
        )
        part.preference = (
            pd.concat({1: first, 2: 1 - first}, names=["option"]).swaplevel().sort_index()
        )
        rows = self.rows.assign(
            human=np.where(option > 0, votes / voters, ratings["mean"]),
            human_n=np.where(option > 0, voters, ratings["size"]),
        )
        part.rows = _with_graded(rows, part.preference)
        return part

    @property
    def covariates(self) -> list[str]:
        return [column for column in self.rows if column not in COLUMNS]

    def has_column(self, name: str) -> bool:
        return header_key(name) in ("group", *map(header_key, self.rows))

    def column(self, name: str) -> str:
        """The column that a typed name means."""
        if name in self.rows:
            return name
        key = header_key("condition" if header_key(name) == "group" else name)
        for column in self.rows:
            if header_key(column) == key:
                return str(column)
        raise unknown(
            f"column or factor of {self.entry.name} called", name, [*self.rows, *self.levels]
        )

    @property
    def bundled(self) -> dict[str, dict[str, Any]]:
        """What the store that made a bundle knew of each model in it."""
        return dict(self.entry.details.get("models", {}))

    def spaces(self, label: str) -> list[str]:
        """The names of the spaces whose vectors a model reads. Text models take only wording."""
        if label in self.bundled:
            return list(self.bundled[label]["spaces"])
        model = NAMED_MODELS.c
        query = select(ENTRIES.c.name).filter_by(kind="space")
        query = query.join(NAMED_MODELS, ENTRIES.c.id == any_(model.sources))
        reads_vectors = model.kind.not_in(["nli", "llm"])
        return self.db.column(query.where(model.model == label, model.current, reads_vectors))

    def fitted_on(self, label: str) -> list[str]:
        """The names and digests of the sets that one of its models is known to have seen."""
        if label in self.bundled:
            return [self.entry.name] if OPTIMISTIC in self.bundled[label]["caveats"] else []
        return list(self.models["fitted_on"].get(label, []))

    def caveats(self, label: str) -> list[str]:
        """What a reader must know about any figure of this model on this set."""
        if label in self.bundled:
            return list(self.bundled[label]["caveats"])
        model, notes = self.models.loc[label], []
        if {self.entry.name, self.entry.digest} & set(self.fitted_on(label)):
            notes.append(OPTIMISTIC)
        elif "citation" in self.entry.details and any(
            self.entry.name in open_space(self.db, name).chosen_on for name in self.spaces(label)
        ):
            notes.append("its space's form was chosen on this set, so the fit is optimistic")
        if self.entry.details["worded"] and not model["reads_property"]:
            notes.append(BLANK_NOTE)
        return notes


def _with_graded(rows: pd.DataFrame, preference: pd.Series) -> pd.DataFrame:
    """A comparison has human data even if nobody took a side, or if only its mean is known."""
    if len(preference):
        lacking = preference.index[rows["human"][preference.index].isna()]
        rows.loc[lacking, ["human", "human_n"]] = np.column_stack(
            [preference[lacking], np.zeros(len(lacking))]
        )
    return rows
