"""How well models predict graded ratings."""

from collections.abc import Iterator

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


def common_rows(usable: pd.DataFrame, fewest: int = 3) -> tuple[pd.Series, list[str]]:
    """The rows that all models scored, and the models, less any that would leave too few."""
    common, compared = pd.Series(True, usable.index), []
    for model in usable.sum().sort_index().sort_values(ascending=False, kind="stable").index:
        if (common & usable[model]).sum() >= fewest:
            common &= usable[model]
            compared.append(model)
    return common, compared


def fits(
    scores: pd.DataFrame, human: pd.Series, own_rows: bool
) -> Iterator[tuple[Figures, pd.Index]]:
    """For each model its figures, and the rows that they are computed on."""
    scores, human = scores[human.notna()], human.dropna()
    common, compared = common_rows(scores.notna())
    fit = pd.Series({m: pearson(scores[m][common], human[common]) for m in compared}, dtype=float)
    best = fit.sort_index().round(12).idxmax() if fit.notna().any() else None
    for model, values in scores.items():
        own = values.notna()
        rows = common if model in compared and not own_rows else own
        x, y = values[rows].to_numpy(), human[rows].to_numpy()
        figures = {"model": model, "n": len(x)} | correlation(x, y) | {"coverage": own.mean()}
        if rows.sum() < own.sum():
            figures["r_own"] = pearson(values[own], human[own])
        if model in compared and best not in (None, model):
            shared = (column[common].to_numpy() for column in (scores[best], values, human))
            figures["p_vs_best"] = williams(*shared)
        elif model not in compared and len(x) > 2:
            figures.setdefault("note", "on its own rows: it shares too few with the other models")
        yield figures, human.index[rows]
