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
from inductdb.store.db.views import NAMED_MODELS, ROW_SCORES, SET_MODELS, STIMULUS_ROWS
from inductdb.store.entities.catalogue import Entry
from inductdb.store.entities.cells import Cell, cells_of, levels_of, scales_of
from inductdb.store.entities.covariates import covariate_columns, covariate_names
from inductdb.store.entities.labels import current_models
from inductdb.store.entities.responses import RESPONSE_TYPES
from inductdb.store.errors import InputError, unknown
from inductdb.store.formats.table import header_key
from inductdb.store.language.names import several
from inductdb.store.language.sentences import BLANK_NOTE
from inductdb.store.progress import log

STORED = "position option id premises conclusion property task effect condition pair human human_n"
COLUMNS = [*STORED.split(), "n_premises"]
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
        return rows.set_index(["position", "option"]).sort_index()

    @cached_property
    def models(self) -> pd.DataFrame:
        """The facts about each model, by its label."""
        labels = current_models(self.db, self.entry, self.wanted)
        query = select(SET_MODELS).filter_by(entry_id=self.entry.id, current=True)
        return frame(self.db, query).set_index("model").loc[labels]

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A column for each model. One that has not finished is left out, or if wanted, refused."""
        columns, name = {}, self.entry.pinned_name
        for label, is_imported in self.models["imported_id"].notna().items():
            found = self._scores_of(label)
            if len(found) == len(self.rows) or is_imported:
                columns[label] = found.reindex(self.rows.index)
            elif several(self.wanted):  # Which rows it has would depend on other sets.
                raise InputError(
                    f"{label} has not scored all of {name}. Run: inductdb score {name} -m {label}"
                )
            else:
                log.info("%s has not scored all of %s, and is left out.", label, self.entry.name)
        return pd.DataFrame(columns, self.rows.index)

    def _scores_of(self, label: str) -> pd.Series:
        score = func.coalesce(ROW_SCORES.c.score, np.nan).label("score")
        query = select(*ROW_SCORES.c["position", "option"], score)
        query = query.filter_by(entry_id=self.entry.id, model=label, model_current=True)
        return read_numbers(self.db, SCORE_TYPES, query).set_index(["position", "option"])["score"]

    @cached_property
    def responses(self) -> pd.DataFrame:
        """Those that are not excluded. `value` is on the scale of `human`."""
        query = select(SET_RESPONSES).filter_by(entry_id=self.entry.id, excluded=False)
        responses = read_numbers(self.db, RESPONSE_TYPES, query)
        responses = responses.sort_values(["position", "participant", "repeat"], ignore_index=True)
        if len({cell.scale for cell in self.cells.values()} - {None}) > 1:
            low, high = scales_of(self.cells).loc[responses["cell"]].to_numpy().T
            rated = responses["position"].isin(
                self.rows.query("option == 0").index.get_level_values(0)
            )
            responses["value"] = responses["value"].mask(
                rated, 100 * (responses["value"] - low) / (high - low)
            )
        return responses.dropna(subset="value")

    @cached_property
    def cells(self) -> dict[int, Cell]:
        return cells_of(self.db, self.entry.name)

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
        part.rows = self.rows.assign(
            human=np.where(option > 0, votes / voters, ratings["mean"]),
            human_n=np.where(option > 0, voters, ratings["size"]),
        )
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

    def caveats(self, label: str) -> list[str]:
        """What a reader must know about any figure of this model on this set."""
        if label in self.bundled:
            return list(self.bundled[label]["caveats"])
        model, notes = self.models.loc[label], []
        if self.entry.name in model["fitted_on"] or self.entry.digest in model["fitted_on"]:
            notes.append("fitted on this set, so the fit is optimistic")
        if self.entry.details["worded"] and not model["reads_property"]:
            notes.append(BLANK_NOTE)
        return notes
