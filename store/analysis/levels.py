"""Splitting a set's responses by factors."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from inductdb.store import limits
from inductdb.store.analysis.results import Results
from inductdb.store.errors import InputError, listing
from inductdb.store.formats.table import header_key
from inductdb.store.language.names import several
from inductdb.store.progress import log


@dataclass(frozen=True)
class By:
    """What the names of `--by` mean for one set. A factor goes before a column of its name."""

    factors: list[str]
    columns: list[str]
    participant: bool

    @classmethod
    def of(cls, results: Results, names: str | Sequence[str]) -> By:
        people = [name for name in several(names) if header_key(name) == "participant"]
        if people and results.responses.empty:
            if not results.has_column("participant"):
                raise InputError(f"{results.entry.name} has no responses by participant.")
            people = []
        factors = {name: results.factor(name) for name in several(names) if name not in people}
        columns = [name for name, factor in factors.items() if not factor]
        return cls(several(filter(None, factors.values())), columns, bool(people))


def by_level(results: Results, factors: list[str]) -> Iterator[tuple[dict[str, str], Results]]:
    """Each combination of levels, with the set as those who had it answered it."""
    if not factors:
        yield {}, results
        return
    if results.responses.empty:
        raise InputError(f"{results.entry.pinned_name} has no responses to split by a factor.")
    keys = [results.responses["cell"].map(results.levels[name]).rename(name) for name in factors]
    groups = dict(iter(results.responses.groupby(keys, dropna=False)))
    check_count(len(groups), " and ".join(factors))
    for levels in sorted(groups, key=lambda levels: list(map(_rank, levels))):
        yield dict(zip(factors, levels, strict=True)), results.among(groups[levels])


def note_pooling(results: Results, by: str | Sequence[str]) -> None:
    """A pilot's answers are easily forgotten."""
    study = results.factor("study")
    if study and study not in map(results.factor, several(by)):
        names = results.levels[study][results.responses["cell"].unique()].fillna("(none)").unique()
        if len(names) > 1:
            log.info(
                "%s pools the studies %s. Part them with --by %s, or leave one out with `exclude`.",
                *(results.entry.name, listing(sorted(names)), study),
            )


def check_count(groups: int, by: str) -> None:
    if groups > limits.LEVELS:
        raise InputError(
            f"--by {by} makes {groups:,} groups, and the limit is {limits.LEVELS}. "
            "For a measure such as age, use `inductdb export long`."
        )


def in_order(levels: Iterable[Any]) -> list[Any]:
    return sorted(levels, key=_rank)


def _rank(level: object) -> tuple[bool, bool, float, str]:
    """Numbers by size, then words, and last those without a level."""
    number = pd.to_numeric(level, errors="coerce")
    return pd.isna(level), pd.isna(number), number if pd.notna(number) else 0, str(level)
