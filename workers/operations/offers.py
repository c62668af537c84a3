"""The models and spaces to offer someone who has not written a spec."""

import pandas as pd

from inductdb.store.browse.inventory import stored
from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue, servers
from inductdb.store.entities.arguments import names_in
from inductdb.store.entities.sets import targets_of
from inductdb.store.entities.spaces.kinds import all_spaces
from inductdb.store.entities.taxonomies import Taxonomy
from inductdb.store.errors import InductDBError, InputError
from inductdb.store.language.names import Vocabulary
from inductdb.store.progress import log
from inductdb.workers.backends.vectors import is_slow
from inductdb.workers.modelling.items import Lexicon
from inductdb.workers.modelling.specs import build, class_of, kinds, parse, unparse
from inductdb.workers.modelling.text_model import TextModel

STANDARD = {
    "cues": "Overlap, with corrections for how premises combine",
    "overlap": "How far the conclusion shares the premises' features",
    "scm": "Similarity, and coverage of the category",
    "context": "Guesses which feature the premises share",
    "bayes": "The chance of the property, if like items tend to agree",
}


def standard_spec(kind: str, space: str, taxonomy: str | None) -> str:
    return unparse(kind, {"space": space} | ({"taxonomy": taxonomy} if taxonomy else {}))


def lab_models(db: Database) -> list[str]:
    """The labels of the current models that anyone has scored with."""
    return list(stored(db, "models").query("current")["model"])


def words_of(db: Database, stimulus_set: str) -> list[str]:
    entry = catalogue.find(db, "set", stimulus_set)
    return names_in(db, "arguments", targets_of(db, [entry], compares=False)["arguments"])


def taxonomy_for(db: Database, space: str, words: list[str]) -> Taxonomy | None:
    """The one that came with the space, or else the one that has most of the words."""
    if catalogue.lookup(db, "taxonomy", space):
        return Taxonomy.open(db, space)
    others = [Taxonomy.open(db, entry.name) for entry in catalogue.newest(db, "taxonomy")]
    return max(
        filter(None, [Taxonomy.default(db), *others]),
        key=lambda one: _share(Vocabulary(one.items, categories=one.contents), words),
        default=None,
    )


def spaces_for(db: Database, words: list[str]) -> pd.Series:
    """The share of some words that each space knows, with the most promising space first."""
    rows, default = [], catalogue.default_name(db, "space")
    for space in all_spaces(db):
        name = space.entry.name
        known = _share(Lexicon(space, taxonomy_for(db, name, words)).vocabulary, words)
        rows.append((not is_slow(space), known, name == default, space.has_features, name))
    return pd.Series(
        {name: known for _, known, *_, name in sorted(rows, reverse=True)}, dtype=float
    )


def _share(vocabulary: Vocabulary, words: list[str]) -> float:
    return sum(vocabulary.get(word) is not None for word in words) / len(words)


def suited(db: Database, specs: list[str]) -> list[str]:
    """Less those that cannot be built, such as a model of features on a space that has none."""
    faults = {}
    for spec in specs:
        try:
            build(db, spec)
        except InductDBError as error:
            faults[spec] = error
    if len(faults) == len(specs):
        raise faults[specs[0]]
    for spec, fault in faults.items():
        log.warning("%s is left out. %s", spec, fault)
    return [spec for spec in specs if spec not in faults]


def refuse_costly(db: Database, spec: str) -> None:
    """A language model would spend this machine's keys or memory for whoever asks."""
    kind = parse(spec)[0]
    if (kind in kinds() and issubclass(class_of(kind), TextModel)) or any(
        need.startswith(servers.OFFER) for need in build(db, spec).needs.requires
    ):
        raise InputError("A language model is not run from here. `inductdb judge` can.")
