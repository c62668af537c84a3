"""One typed argument, scored at once and not stored."""

from itertools import chain, repeat

import pandas as pd

from inductdb.store.db.database import Database
from inductdb.store.entities.spaces.kinds import (
    how_to_score_any_word,
    open_space,
    space_for_any_word,
)
from inductdb.store.entities.spaces.space import Space
from inductdb.store.entities.taxonomies import Taxonomy
from inductdb.store.language.arguments import Argument, Arguments
from inductdb.store.language.names import NO_ITEM, several
from inductdb.store.language.sentences import BLANK_NOTE
from inductdb.store.progress import log, progress
from inductdb.workers.backends.machine import Machine
from inductdb.workers.backends.vectors import is_slow
from inductdb.workers.execution.starting import ensure_vectors
from inductdb.workers.modelling.items import Lexicon
from inductdb.workers.modelling.notebook import Models, specs_of
from inductdb.workers.modelling.specs import build

FEATURES_SHOWN, FOR_A_LATER_TERM = 10, 3


@progress("Judging")
def judge(
    db: Database,
    argument: str,
    models: Models = (),
    *,
    property: str = "",
    similarity: bool = False,
    explain: bool | int = False,
    device: str | None = None,
) -> pd.DataFrame:
    """Score one `argument`, such as `robin, crow -> raven`, and store nothing.

    `models` are specs, by default `cues`, or another if that cannot judge it. `property` is as in
    "has hollow bones", and `similarity` asks for likeness in place of induction. `device` is cpu,
    cuda or cuda:N.

    Returns `model`, `score`, the `reason` if there is none, and `note`. With `explain`, each model
    has a row for each `feature` that drives its score, with its `share`: ten, or the number given.
    For `cues` they are listed by `term`, with what that `adds` to the score.
    """
    parsed = Arguments.of([Argument.parse(argument, property, similarity)])
    features = FEATURES_SHOWN if explain is True else explain
    machine, results, advice = Machine(device), [], []
    for spec in specs_of(models) or _default_specs(db, parsed):
        built = build(db, spec, machine)
        ensure_vectors(db, built.model.vectors_needed(lambda: parsed.names), machine)
        scores = built.model.predict(parsed)
        ignored = parsed.properties[0] and not built.record.reads_property
        result = pd.DataFrame({"model": [built.label], "score": scores.values})
        result["reason"] = pd.Series(scores.reasons, dtype="str")
        result["note"] = pd.Series([BLANK_NOTE if ignored else None], dtype="str")
        advice += built.model.cautions(lambda: parsed.names)
        if NO_ITEM in (scores.reasons[0] or ""):
            advice.append(how_to_score_any_word(db))
        if features and not scores.reasons[0]:
            if (parts := built.model.explain(parsed)) is None:
                advice.append(f"{built.label} has no features to explain its score by")
            result = _explained(result, parts, features)
        results.append(result)
    for line in several(advice):
        log.warning("%s.", line)
    return pd.concat(results, ignore_index=True)


def _explained(result: pd.DataFrame, parts: pd.DataFrame | None, features: int) -> pd.DataFrame:
    """The one row of a result, repeated beside each of the features with the largest shares."""
    if parts is None or not ("term" in parts or parts["share"].any()):
        return result
    sizes = parts["share"].abs()
    if "term" not in parts:
        return result.merge(parts.loc[sizes[sizes > 0].nlargest(features).index], "cross")
    terms = sizes.fillna(0).groupby(parts["term"], sort=False)
    counts = chain([features], repeat(min(features, FOR_A_LATER_TERM)))
    shown = (own.nlargest(count) for (_, own), count in zip(terms, counts, strict=False))
    return result.merge(parts.loc[pd.concat(shown).index], "cross")


def space_for(db: Database, names: list[str]) -> Space:
    """The default space, or where that lacks a word, one that takes any."""
    space = open_space(db)
    knows_all = all(map(Lexicon(space, Taxonomy.default(db)).vocabulary.get, names))
    return space if knows_all else space_for_any_word(db) or space


def _default_specs(db: Database, argument: Arguments) -> list[str]:
    """The leaderboard's leader, if it can."""
    space = space_for(db, argument.names)
    where = f":space={space.entry.name}"
    if argument.negative_counts().any():
        return [f"bayes{where}"]
    if not space.has_features:
        return [f"scm{where}"]
    # A verifier would first have to judge every feature of the whole taxonomy.
    suits = not (argument.similarity.any() or space.signed or is_slow(space))
    return [f"cues{where}" if suits else f"overlap{where}"]
