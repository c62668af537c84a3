"""Study 2a's pairs, picked as its authors did: how often do other ISC-CI networks agree?"""

import numpy as np
import pandas as pd

from benchmarks.harness import row, scratch_store
from inductdb import store, workers
from inductdb.store.entities.spaces.kinds import open_space

NETWORKS, CANDIDATES = 4, 20_000


def main() -> None:
    with scratch_store() as (db, _):
        store.import_dataset(db, "leuven")
        networks = [f"seed{seed}" for seed in range(NETWORKS)]
        for seed, name in enumerate(networks):
            workers.train_isc_ci(db, name, networks=1, seed=seed)
        store.import_arguments(db, _candidates(db), "candidates")
        workers.score(db, "candidates", ["overlap", "scm", *networks])
        scores = store.sql(db, "SELECT position, model, score FROM scores")
    scores = scores.pivot(index="position", columns="model", values="score")
    lone = pd.DataFrame(scores[::2].to_numpy() > scores[1::2].to_numpy(), columns=scores.columns)
    lone = lone[~lone.filter(regex="^(overlap|scm)").any(axis=1)].filter(like="isc-ci")
    rates = lone.mean()
    row("one premise wins, among all the candidates", rates.min(), rates.max())
    rates = pd.concat(lone[lone[picker]].drop(columns=picker).mean() for picker in lone)
    row("and among those that another network picked", rates.min(), rates.max())


def _candidates(db: store.Database) -> pd.DataFrame:
    """Rows in twos: a flier to one of another category, and then with a premise that cannot fly."""
    space, random = open_space(db, "leuven"), np.random.default_rng(0)
    items = np.array(space.items())
    flies = space.values(space.items())[:, space.features.index("can fly")] > 3
    category = dict(db.rows("SELECT item, min(category) FROM categories GROUP BY item"))
    drawn = (random.choice(items[which], CANDIDATES) for which in (flies, ~flies, flies))
    rows = [
        (premises, conclusion)
        for first, second, conclusion in zip(*drawn, strict=True)
        if category.get(first) != category.get(conclusion)
        for premises in (first, f"{first}; {second}")
    ]
    return pd.DataFrame(rows, columns=["premises", "conclusion"])
