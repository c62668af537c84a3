"""Each model on each study as a share of the noise ceiling, and the models ranked over them all."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from inductdb.store.analysis.board import Board, Study
from inductdb.store.analysis.group_effects import model_verdicts
from inductdb.store.analysis.statistics import (
    Figures,
    cosine,
    fisher_interval,
    holm,
    one_sample,
    williams_p,
)
from inductdb.store.arrays import Floats
from inductdb.store.errors import InputError

OVERALL = "all"
LOWEST_CEILING = 0.3
COLUMNS = (
    "study rank model share ci_low ci_high p_vs_leader r ceiling n coverage counted chosen_on "
    "effects_shown effects_tested effects_missed note"
).split()


@dataclass
class Entrant:
    label: str
    scores: Floats
    """If it was fitted, each study's are from a fit that left that study out."""
    chosen_on: set[str] = field(default_factory=set)
    """The names or digests of sets."""
    notes: dict[str, str] = field(default_factory=dict)
    """By the name of a study."""


def standings(board: Board, entrants: Sequence[Entrant]) -> pd.DataFrame:
    """The rows of `OVERALL`, best first, and then those of each study in the same order."""
    ceilings = {study: study.fold.ceiling().get("ceiling", np.nan) for study in board.studies}
    any_induction = not all(study.fold.of_similarity for study in board.studies)
    table = pd.DataFrame(
        {"study": study.name, "model": entrant.label, "ceiling": ceiling}
        | _fit(study, entrant.scores, ceiling)
        | _marks(board, study, entrant, _not_counted(study, ceiling, any_induction))
        for study, ceiling in ceilings.items()
        for entrant in entrants
    ).reindex(columns=COLUMNS)
    if not table["counted"].any():
        raise InputError("People agree too little in every study, so no model can be ranked.")
    overall = _overall(table[table["counted"]]).join(_effects(board, entrants), on="model")
    leader = next(e for e in entrants if e.label == overall["model"].iloc[0])
    table["p_vs_leader"] = [
        _against(study, leader, entrant) for study in board.studies for entrant in entrants
    ]
    table.loc[table["share"].isna(), "p_vs_leader"] = np.nan
    if table["counted"].sum() == len(entrants):  # One study has its own interval and test.
        own = ["ci_low", "ci_high", "p_vs_leader"]
        overall[own] = table[table["counted"]].set_index("model").loc[overall["model"], own].values
    table["rank"] = table["model"].map(overall.set_index("model")["rank"])
    order = np.lexsort([table["rank"], table["study"].factorize()[0]])
    table = pd.concat([overall, table.iloc[order].dropna(axis="columns", how="all")])
    table = table.reindex(columns=COLUMNS).reset_index(drop=True)
    table["p_vs_leader"] = table.groupby("study")["p_vs_leader"].transform(holm)
    counts = dict.fromkeys(["rank", "n", "effects_shown", "effects_tested"], "Int64")
    return table.astype(counts | {"effects_missed": "str", "note": "str"})


def _fit(study: Study, scores: Floats, ceiling: float) -> Figures:
    """`r` is on the model's own rows. `share` is on them all, so refusing hard ones cannot pay."""
    scored = study.fold.where(~np.isnan(scores))
    count, everything = len(scored.human), len(study.fold.human)
    figures: Figures = {"n": count, "coverage": count / everything}
    if count < 3:
        return figures
    figures["r"] = cosine(*scored.deviations(scores))
    whole = cosine(*study.fold.deviations(scores))
    ends = fisher_interval(whole, 1, everything - 3)
    unit = ceiling if ceiling >= LOWEST_CEILING else 1
    names = "share", "ci_low", "ci_high"
    return figures | {name: r / unit for name, r in zip(names, (whole, *ends), strict=True)}


def _not_counted(study: Study, ceiling: float, any_induction: bool) -> str | None:
    if study.original:
        return f"it is a part of {study.original.name}"
    if study.fold.of_similarity and any_induction:
        return "it is of similarity"
    return "people agree too little" if ceiling < LOWEST_CEILING else None


def _marks(board: Board, study: Study, entrant: Entrant, not_counted: str | None) -> Figures:
    first = study.original or study
    alike = {s.fold.stimulus_set for s in board.studies if first in (s, s.original)}
    entries = [results.entry for results in board.sets if results.entry.name in alike]
    chosen = any(entrant.chosen_on & {entry.name, entry.digest} for entry in entries)
    notes = [entrant.notes.get(study.name), not_counted and f"not counted, as {not_counted}"]
    note = "; ".join(filter(None, notes)) or None
    return {"counted": not not_counted, "chosen_on": chosen, "note": note}


def _against(study: Study, leader: Entrant, entrant: Entrant) -> float:
    if entrant is leader:
        return np.nan
    (first, people), (second, _) = (study.fold.deviations(e.scores) for e in (leader, entrant))
    correlations = cosine(first, people), cosine(second, people), cosine(first, second)
    return williams_p(*correlations, len(people))


def _overall(counted: pd.DataFrame) -> pd.DataFrame:
    """Each study counts the same, and is one observation for the interval and the test."""
    shares = counted.pivot(index="study", columns="model", values="share").fillna(0)
    means, rows = shares.mean().round(12), []
    shares = shares[sorted(shares, key=lambda model: (-means[model], model))]
    for rank, (model, own) in enumerate(shares.items(), 1):
        theirs = counted[counted["model"] == model]
        interval = one_sample(own.to_numpy(), 1)
        behind = one_sample((shares.iloc[:, 0] - own).to_numpy(), 1) if rank > 1 else {}
        chosen = theirs["chosen_on"].sum()
        rows.append(
            {"study": OVERALL, "rank": rank, "model": model, "share": own.mean()}
            | {end: interval.get(end, np.nan) for end in ("ci_low", "ci_high")}
            | {"p_vs_leader": behind.get("p", np.nan), "n": theirs["share"].count()}
            | {"coverage": theirs["coverage"].mean(), "counted": True, "chosen_on": chosen > 0}
            | {"note": f"chosen on {chosen} of the {len(own)} studies" if chosen else None}
        )
    return pd.DataFrame(rows)


def _effects(board: Board, entrants: Sequence[Entrant]) -> pd.DataFrame:
    """For each model, how many effects it shows, of those that it could be tested on."""
    verdicts = [pd.DataFrame(columns=["stimulus_set", "effect", "model", "verdict"])]
    for results in board.sets:
        places = board.places[results.entry.name]
        scores = pd.DataFrame({e.label: e.scores[places] for e in entrants}, results.rows.index)
        verdicts.append(model_verdicts(results, scores.dropna(axis="columns", how="all")))
    tested = pd.concat(verdicts, ignore_index=True).dropna(subset="verdict")
    names, shown = tested["stimulus_set"] + ": " + tested["effect"], tested["verdict"] == "shown"
    missed = names[~shown].groupby(tested["model"][~shown]).agg("; ".join)
    counts = shown.groupby(tested["model"]).agg(effects_shown="sum", effects_tested="size")
    return counts.assign(effects_missed=missed)
