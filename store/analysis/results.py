"""A set's rows beside its human data and its models' scores, as the analyses read them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from psycopg.sql import SQL, Composable

from inductdb.store.browse.queries import covariate_names, of_set, with_covariates
from inductdb.store.db.bulk import frame, read_numbers
from inductdb.store.db.database import Database
from inductdb.store.entities.catalogue import Entry
from inductdb.store.entities.labels import current_models
from inductdb.store.errors import InputError, unknown
from inductdb.store.formats.table import header_key
from inductdb.store.language.names import several
from inductdb.store.progress import log

COLUMNS = [
    *("position", "option", "id", "premises", "conclusion", "property", "task"),
    *("effect", "condition", "pair", "human", "human_n", "n_premises"),
]
SCORES = """
SELECT position, option::int, coalesce(score, 'NaN') AS score FROM (
    SELECT position, 0 AS option, score FROM store.set_rows, LATERAL (
        SELECT score FROM store.predictions p
        WHERE (model_id, p.argument_id) = (%(model)s, set_rows.argument_id) OFFSET 0
    ) found WHERE %(model)s::int IS NOT NULL AND entry_id = %(entry)s
    UNION ALL
    SELECT position, option, score FROM choice_history
    WHERE %(model)s::int IS NOT NULL AND model_current
        AND (stimulus_set, set_version, model) = (%(set)s, %(version)s, %(label)s)
    UNION ALL
    SELECT position, option, score FROM store.imported_scores WHERE imported_id = %(imported)s
) everything
"""


@dataclass
class Results:
    """`rows` and `scores` are indexed by position and option, which is 0 outside a choice."""

    db: Database
    entry: Entry
    wanted: str | Sequence[str] = ()

    @cached_property
    def rows(self) -> pd.DataFrame:
        rows = self.select(with_covariates(self.entry, COLUMNS))
        return rows.rename(columns=covariate_names(self.entry, COLUMNS))

    def select(self, selected: Composable) -> pd.DataFrame:
        """Any columns of the set's rows, which must include position and option."""
        views = {
            "arguments": "(SELECT *, 0 AS option FROM store.argument_rows) v",
            "choices": "store.option_rows",
        }
        query = SQL(
            "SELECT {} FROM (SELECT *, cardinality(premise_list) AS n_premises FROM {} WHERE {}) r"
        )
        parts = [
            frame(self.db, query.format(selected, SQL(view), of_set(self.entry)))
            for kind, view in views.items()
            if self.entry.details[kind]
        ]
        return pd.concat(parts).set_index(["position", "option"]).sort_index()

    @cached_property
    def models(self) -> pd.DataFrame:
        labels = current_models(self.db, self.entry, self.wanted)
        query = "SELECT * FROM store.set_models WHERE entry_id = %s AND current"
        return frame(self.db, query, [self.entry.id]).set_index("model").loc[labels]

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A column for each model. One that has not finished is left out, or if wanted, refused."""
        columns = {}
        for label, model in self.models.iterrows():
            ids = {"model": model["model_id"], "imported": model["imported_id"]}
            values = {key: None if pd.isna(id) else int(id) for key, id in ids.items()}
            where = {"entry": self.entry.id, "set": self.entry.name, "version": self.entry.version}
            types = {"position": np.int32, "option": np.int32, "score": np.float64}
            found = read_numbers(self.db, types, SCORES, values | where | {"label": label})
            if len(found) == len(self.rows) or values["imported"]:
                columns[label] = found.set_index(["position", "option"])["score"]
            elif several(self.wanted):  # Which rows it has would depend on other sets.
                name = self.entry.pinned_name
                raise InputError(
                    f"{label} has not scored all of {name}. Run: inductdb score {name} -m {label}"
                )
            else:
                log.info("%s has not scored all of %s, and is left out.", label, self.entry.name)
        return pd.DataFrame(
            {label: s.reindex(self.rows.index) for label, s in columns.items()}, self.rows.index
        )

    @cached_property
    def responses(self) -> pd.DataFrame:
        return read_numbers(
            self.db,
            {
                "position": np.int32,
                "participant": np.int64,
                "value": np.float64,
                "option": np.int16,
            },
            "SELECT * FROM store.set_responses WHERE entry_id = %s AND NOT excluded",
            [self.entry.id],
        )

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
        raise unknown(f"column of {self.entry.name} called", name, self.rows.columns)

    def spaces(self, label: str) -> list[str]:
        """The names of the spaces that a model reads."""
        return self.db.column(
            "SELECT e.name FROM store.named_models m JOIN store.entries e ON e.id = ANY (sources)"
            " WHERE model = %s AND current AND e.kind = 'space' AND m.kind NOT IN ('nli', 'llm')",
            [label],
        )

    def caveats(self, label: str) -> list[str]:
        """What a reader must know about any figure of this model on this set."""
        model, notes = self.models.loc[label], []
        if self.entry.name in model["fitted_on"] or self.entry.digest in model["fitted_on"]:
            notes.append("fitted on this set, so the fit is optimistic")
        if self.entry.details["worded"] and not model["reads_property"]:
            notes.append("treats the property as blank")
        return notes
