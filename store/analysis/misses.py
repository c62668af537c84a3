"""The arguments on which each model is furthest from people."""

import pandas as pd

from inductdb.store.analysis.evaluation import Names, are_choices, require_scores, splits
from inductdb.store.analysis.ratings import human_means
from inductdb.store.analysis.results import Results
from inductdb.store.arrays import rescaled
from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue

SHOWN = ["id", "premises", "conclusion", "property"]


def misses(
    db: Database, stimulus_set: str, *, by: Names = (), models: Names = (), top: int = 5
) -> pd.DataFrame:
    """The `top` arguments of a `stimulus_set` that each model predicts worst.

    `by` and `models` are as for `evaluate`. Returns the `model`, the argument, `human`, `score`,
    and the `miss`, which is the score's z less people's. Above 0, the model is the more convinced.
    For a choice it lists the option that the model overrates, and those that it is `against`.
    """
    return worst_predicted(Results(db, catalogue.find(db, "set", stimulus_set), models), by, top)


def worst_predicted(results: Results, by: Names = (), top: int = 5) -> pd.DataFrame:
    require_scores(results)
    found = []
    for keys, rows, responses in splits(results, by):
        of_choices = are_choices(rows)
        human = rows["human"] if of_choices else human_means(rows, responses)[0]
        for model, scores in results.scores.items():
            both = human.to_frame("human").assign(score=scores).dropna()
            centre = both.groupby("position").transform("mean") if of_choices else both.mean()
            z = rescaled(both - centre, axis=0)
            z /= z.std()
            miss = (z["score"] - z["human"]).dropna()
            worst = (miss if of_choices else miss.abs()).nlargest(top).index
            parts = [rows.loc[worst, SHOWN], both.loc[worst], miss[worst].rename("miss")]
            if of_choices:
                parts.insert(
                    1, pd.Series([_rivals(rows, *key) for key in worst], worst, "str", "against")
                )
            leading = pd.DataFrame(keys | {"model": model}, worst)
            found.append(pd.concat([leading, *parts], axis="columns"))
    return pd.concat(found, ignore_index=True)


def _rivals(rows: pd.DataFrame, position: int, option: int) -> str:
    others = rows.loc[position].drop(option)
    return " | ".join(others["premises"] + " -> " + others["conclusion"])
