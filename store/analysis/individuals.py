"""How well models predict each participant. Their ceiling is how well the others do."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from inductdb.store.analysis import ratings
from inductdb.store.analysis.choices import preference
from inductdb.store.analysis.likelihood import compared_by_likelihood
from inductdb.store.analysis.statistics import Figures, choice_correlation, own_agreement
from inductdb.store.arrays import Floats, Indices
from inductdb.store.entities.participants import shown


def own_ratings(
    rows: pd.DataFrame, responses: pd.DataFrame
) -> Iterator[tuple[int, Indices, Floats]]:
    """Each participant, with the places in `rows` that they rated, and their mean on each."""
    places = rows.index.get_level_values("position").get_indexer(responses["position"])
    own = responses.assign(place=places)[places >= 0]
    means = own.groupby(["participant", "place"])["value"].mean().reset_index()
    for participant, theirs in means.groupby("participant"):
        yield int(participant), theirs["place"].to_numpy(), theirs["value"].to_numpy()


def own_votes(
    shares: pd.DataFrame, responses: pd.DataFrame
) -> Iterator[tuple[int, Indices, Floats]]:
    """The same for choices, with how often they took each option. `shares` has a row a choice."""
    places = shares.index.get_indexer(responses["position"])
    own = responses.assign(place=places)[(places >= 0) & (responses["option"] > 0)]
    nothing = 0 * shares.to_numpy()
    for participant, theirs in own.groupby("participant"):
        answered, row = np.unique(theirs["place"], return_inverse=True)
        votes = nothing[answered]
        np.add.at(votes, (row, theirs["option"].to_numpy() - 1), 1)
        yield int(participant), answered, votes


def rating_fits(
    rows: pd.DataFrame, scores: pd.DataFrame, responses: pd.DataFrame, own_rows: bool
) -> Iterator[Figures]:
    ceilings = own_agreement(ratings.human_means(rows, responses)[1])
    columns = {str(model): values.to_numpy() for model, values in scores.items()}
    for who, places, human in own_ratings(rows, responses):
        own = {model: values[places] for model, values in columns.items()}
        for figures, _ in ratings.fits(own, human, own_rows):
            yield {"participant": shown(who)} | figures | {"ceiling": ceilings.get(who, np.nan)}


def choice_fits(
    rows: pd.DataFrame, scores: pd.DataFrame, responses: pd.DataFrame, own_rows: bool
) -> Iterator[Figures]:
    shares, everyone = rows["human"].unstack(), (rows["human"] * rows["human_n"]).unstack().round()
    tables = {str(model): scores[model].unstack().reindex_like(shares) for model in scores}
    usable = np.column_stack([t.count(axis=1) == shares.count(axis=1) for t in tables.values()])
    picks = {model: preference(table).to_numpy() for model, table in tables.items()}
    values = {model: table.to_numpy() for model, table in tables.items()}
    for who, places, votes in own_votes(shares, responses):
        common, compared = ratings.common_rows(usable[places], list(tables), fewest=1)
        shared = {model: values[model][places[common]] for model in compared}
        likely = compared_by_likelihood(shared, votes[common])
        others = everyone.to_numpy(float)[places] - votes
        company = np.nansum(others, axis=1) > 0
        ceiling = choice_correlation(_shares(others[company]), _shares(votes[company])).get("r")
        for model, own in zip(tables, usable[places].T, strict=True):
            used = common if model in compared and not own_rows else own
            figures = {"participant": shown(who), "model": model, "n": int(used.sum())}
            figures |= choice_correlation(values[model][places[used]], _shares(votes[used]))
            if used.any():
                agreed = np.nansum(picks[model][places[used]] * votes[used])
                figures["agreement"] = agreed / np.nansum(votes[used])
            yield figures | likely.get(model, {}) | {"coverage": own.mean(), "ceiling": ceiling}


def _shares(votes: Floats) -> Floats:
    return np.asarray(votes / np.nansum(votes, axis=1, keepdims=True))
