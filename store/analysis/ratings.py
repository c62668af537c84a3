"""How well models predict graded ratings."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pandas as pd

from inductdb.store.analysis.statistics import (
    Figures,
    correlation,
    noise_ceiling,
    own_agreement,
    pearson,
    standardised,
    williams,
)
from inductdb.store.arrays import Floats, Mask

APART = "on its own rows: it shares too few with the other models"


def human_means(rows: pd.DataFrame, responses: pd.DataFrame) -> tuple[pd.Series, pd.DataFrame]:
    """The rows' human values, and the responses behind them.

    People use a similarity scale each in their own way, so those are z-scored by participant,
    unless that would lose a row. Whoever always gives one answer says nothing, and is left out.
    """
    positions = rows.index.get_level_values("position")
    responses = responses[responses["position"].isin(positions)]
    if (rows["task"] == "similarity").all() and len(scaled := standardised(responses)):
        means = scaled.groupby("position")["value"].mean()
        if len(means) == len(rows):
            return means.reindex(positions).set_axis(rows.index), scaled
    return rows["human"], responses


def people(responses: pd.DataFrame) -> Figures:
    """How far the participants agree with each other, which bounds any model's fit."""
    if responses.empty:
        return {}
    quartiles = own_agreement(responses).quantile([0.25, 0.5, 0.75])
    names = ["participant_r_low", "participant_r", "participant_r_high"]
    count = {"participants": responses["participant"].nunique()}
    return count | noise_ceiling(responses) | dict(zip(names, quartiles, strict=True))


def with_ceilings(
    fitted: Iterable[tuple[Figures, Mask]], ceiling: Callable[[Mask], Figures]
) -> Iterator[Figures]:
    """What `fits` gives, each with the ceiling of its rows. Models on the same rows share it."""
    known: dict[bytes, Figures] = {}
    for figures, used in fitted:
        if (key := used.tobytes()) not in known:
            known[key] = ceiling(used)
        yield figures | known[key]


def common_rows(usable: Mask, models: list[str], fewest: int = 3) -> tuple[Mask, list[str]]:
    """The rows that all models scored, and the models, less any that would leave too few."""
    common, compared = np.ones(len(usable), bool), []
    for _, model, own in sorted(zip(-usable.sum(axis=0), models, usable.T, strict=True)):
        if (common & own).sum() >= fewest:
            common &= own
            compared.append(model)
    return common, compared


def best_of(fit: dict[str, float]) -> str | None:
    """Of models that fit equally, it is the first by name."""
    known = sorted(model for model in fit if not np.isnan(fit[model]))
    return max(known, key=lambda model: round(fit[model], 10), default=None)


def fits(
    scores: dict[str, Floats], human: Floats, own_rows: bool, centred: bool = True
) -> Iterator[tuple[Figures, Mask]]:
    """For each model its figures, and the rows that they are computed on."""
    usable = ~np.isnan(np.column_stack(list(scores.values())))
    common, compared = common_rows(usable, list(scores))
    best = best_of(
        {model: pearson(scores[model][common], human[common], centred) for model in compared}
    )
    for (model, values), own in zip(scores.items(), usable.T, strict=True):
        rows = common if model in compared and not own_rows else own
        figures = {"model": model, "n": int(rows.sum())} | correlation(
            values[rows], human[rows], centred
        )
        figures["coverage"] = own.mean()
        if rows.sum() < own.sum():
            figures["r_own"] = pearson(values[own], human[own], centred)
        if best and model in compared and model != best:
            figures["p_vs_best"] = williams(
                scores[best][common], values[common], human[common], centred
            )
        elif model not in compared and rows.sum() > 2:
            figures.setdefault("note", APART)
        yield figures, rows
