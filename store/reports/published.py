"""Our figures above the published ones, with the reason for each that differs."""

import tomllib
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

import pandas as pd

from inductdb.store.errors import listing

PUBLISHED = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(), parse_float=Decimal)
THEIRS, UNEXPLAINED = "\u21b3 published", "The cause is unknown."


def beside(ours: pd.DataFrame, table: str, notes: Mapping[str, str] = {}) -> pd.DataFrame:
    """Each of our rows, followed by its row in a published `table` if it has one.

    `ours` is indexed by name. A published name may be just a model's kind.
    """
    rows, known = [], PUBLISHED.get(table, {})
    for name, values in ours.dropna(how="all").iterrows():
        rows.append({ours.index.name: name, **values, "note": notes.get(name)})
        figures = known.get(name) or known.get(name.partition(":")[0], {})
        if shared := {key: figures[key] for key in values.dropna().index if key in figures}:
            note = _difference(values, shared, figures.get("why", UNEXPLAINED))
            printed = {key: float(value) for key, value in shared.items()}
            rows.append({ours.index.name: THEIRS, **printed, "note": note})
    return pd.DataFrame(rows)


def _difference(ours: pd.Series, published: dict[str, Any], why: str) -> str:
    """Ours are first rounded to as many places as each published figure has."""
    differing = [
        key for key, value in published.items() if Decimal(ours[key]).quantize(value) != value
    ]
    if not differing:
        return "The same."
    return why if len(differing) == len(published) else f"Differs in {listing(differing)}. {why}"
