"""One typed argument, scored at once and not stored."""

import re
from collections.abc import Sequence

import pandas as pd

from inductdb.store import limits
from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue
from inductdb.store.entities.spaces.space import Space
from inductdb.store.entities.taxonomies import Taxonomy
from inductdb.store.errors import InputError
from inductdb.store.importers.arguments import split_premises
from inductdb.store.language.names import fold, several, tidy
from inductdb.store.progress import progress
from inductdb.workers.backends.machine import Machine
from inductdb.workers.modelling.items import Lexicon
from inductdb.workers.modelling.scores import Arguments
from inductdb.workers.modelling.specs import build
from inductdb.workers.operations.score import ensure_vectors

BLANK_NOTE = "the model treats the property as blank"


def parse_argument(text: str, property: str = "", similarity: bool = False) -> Arguments:
    left, *right = re.split(r"[-=]+>|\u2192", text)
    premises, conclusions = split_premises(left), split_premises(";".join(right) + ";")
    if not premises or len(right) != 1 or len(conclusions) != 1:
        raise InputError(
            f'Cannot read {text[:80]!r}. Write it in quotes, as "robin, crow -> raven".'
        )
    longest = max(map(len, premises + conclusions))
    if len(premises) > limits.PREMISES or longest > limits.NAME_LENGTH:
        raise InputError(
            f"The limits are {limits.PREMISES} premises and {limits.NAME_LENGTH} letters."
        )
    if len(property) > limits.PROPERTY_LENGTH:
        raise InputError(f"The property is over {limits.PROPERTY_LENGTH:,} characters long.")
    row = {
        "premises": "\t".join(premises),
        "conclusion": conclusions[0],
        "property": tidy(property),
    }
    return Arguments.of(pd.DataFrame([row | {"task": "similarity" if similarity else "induction"}]))


def compute_item(db: Database, name: str, space: str | None = None) -> None:
    """If the space is a verifier, make sure that it has a vector for this word."""
    if (verifier := Space.open(db, space)).kind == "verifier":
        ensure_vectors(db, [(verifier, [verifier.vocabulary().match(fold(name))])], Machine())


@progress("Judging")
def judge(
    db: Database,
    argument: str,
    models: str | Sequence[str] = (),
    *,
    property: str = "",
    similarity: bool = False,
    explain: int = 0,
    device: str | None = None,
) -> pd.DataFrame:
    """Score an argument such as `robin, crow -> raven`, by default with models that suit the store.

    With `explain`, each model has a row for that many of the features that drive its score.
    """
    parsed, machine, results = parse_argument(argument, property, similarity), Machine(device), []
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
            result = result.merge(parts.loc[sizes[sizes > 0].nlargest(explain).index], "cross")
        results.append(result)
    return pd.concat(results, ignore_index=True)


def _default_specs(db: Database, argument: Arguments) -> list[str]:
    """Overlap, or SCM on similarities. If the default space lacks a word, the newest verifier."""
    space, named = Space.open(db), catalogue.default_name(db, "taxonomy")
    lexicon = Lexicon(space, Taxonomy.open(db) if named else None)
    if not all(map(lexicon.vocabulary.get, argument.names)):
        for entry in reversed(catalogue.newest(db, "space")):
            if Space.open(db, entry.name).kind == "verifier":
                return [f"overlap:space={entry.name}"]
    return ["scm" if space.kind == "similarities" else "overlap"]
