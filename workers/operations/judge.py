"""One typed argument, scored at once and not stored."""

from collections.abc import Sequence

import pandas as pd

from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue
from inductdb.store.entities.spaces.kinds import all_spaces, open_space
from inductdb.store.entities.taxonomies import Taxonomy
from inductdb.store.language.arguments import Argument, Arguments
from inductdb.store.language.names import several
from inductdb.store.language.sentences import BLANK_NOTE
from inductdb.store.progress import progress
from inductdb.workers.backends.machine import Machine
from inductdb.workers.execution.starting import ensure_vectors
from inductdb.workers.modelling.items import Lexicon
from inductdb.workers.modelling.specs import build

FEATURES_SHOWN = 10


@progress("Judging")
def judge(
    db: Database,
    argument: str,
    models: str | Sequence[str] = (),
    *,
    property: str = "",
    similarity: bool = False,
    explain: bool | int = False,
    device: str | None = None,
) -> pd.DataFrame:
    """Score an argument such as `robin, crow -> raven`, by default with models that suit the store.

    With `explain`, each model has a row for that many of the features that drive its score.
    """
    parsed = Arguments.of([Argument.parse(argument, property, similarity)])
    features = FEATURES_SHOWN if explain is True else explain
    machine, results = Machine(device), []
    for spec in several(models) or _default_specs(db, parsed):
        built = build(db, spec, machine)
        ensure_vectors(db, built.model.vectors_needed(lambda: parsed.names), machine)
        scores = built.model.predict(parsed)
        blank = property.strip() and not built.record.reads_property
        result = pd.DataFrame({"model": [built.label], "score": scores.values})
        result["reason"] = pd.Series(scores.reasons, dtype="str")
        result["note"] = pd.Series([BLANK_NOTE if blank else None], dtype="str")
        parts = built.model.explain(parsed) if explain and not scores.reasons[0] else None
        if parts is not None and (sizes := parts["share"].abs()).any():
            result = result.merge(parts.loc[sizes[sizes > 0].nlargest(features).index], "cross")
        results.append(result)
    return pd.concat(results, ignore_index=True)


def _default_specs(db: Database, argument: Arguments) -> list[str]:
    """Overlap, or SCM on similarities. If the default space lacks a word, the newest verifier."""
    space, named = open_space(db), catalogue.default_name(db, "taxonomy")
    lexicon = Lexicon(space, Taxonomy.open(db) if named else None)
    if not all(map(lexicon.vocabulary.get, argument.names)):
        for other in reversed(all_spaces(db)):
            if other.any_word:
                return [f"overlap:space={other.entry.name}"]
    return ["overlap" if space.has_features else "scm"]
