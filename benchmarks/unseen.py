"""Mean r for words that a completion never saw: ours, a plain completion, and the bare encoder."""

import tomllib
from collections.abc import Callable, Collection
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import row, scratch_store
from inductdb import store, workers
from inductdb.store.arrays import unit_rows
from inductdb.store.entities import files
from inductdb.store.entities.spaces.kinds import open_space
from inductdb.store.language.names import without_sense
from inductdb.workers.backends.completion import fit
from inductdb.workers.backends.embeddings import load_encoder
from inductdb.workers.backends.neural.lessons import Norms
from inductdb.workers.backends.vectors import embed_words
from inductdb.workers.training.sources import read_norms

NORMS = ["leuven", "cslb", "mcrae", "xcslb", "things"]
# Domains of the Leuven similarities, with how many of the nearest words go when they are left out.
DOMAINS = [
    (["Mammals", "Birds", "Insects", "Fish", "Reptiles"], 650),
    (["Clothing"], 300),
    (["Vehicles"], 250),
    (["Tools", "Weapons"], 400),
]
Vectors = Callable[[list[str], Collection[str]], pd.DataFrame]
"""The vectors of some words, from norms that lack some others."""


def main() -> None:
    with scratch_store() as (db, _):
        store.import_dataset(db, [*NORMS, "bhatia2023"])
        workers.train_completion(db)
        space = open_space(db, "completion")
        norms = read_norms([open_space(db, name) for name in NORMS], "a completion")
        rated = _stimuli(db, "bhatia2023-ratings", "Dataset", space.vocabulary().match)
        similar = _stimuli(db, "leuven-similarity", "Domain", space.vocabulary().match)
        kinds = _kinds()
        words = sorted({*space.details["words"], *_words(pd.concat([rated, similar, kinds]))})
        encoder = files.local_folder(db, space.details["files"])
        bare = pd.DataFrame(unit_rows(load_encoder(encoder)(words)), words)
        phrased = pd.DataFrame(embed_words(encoder, words), words)
        counts = [_counts(db, name, one) for name, one in zip(NORMS[:4], norms, strict=False)]

    methods: dict[str, Vectors] = {
        "bare encoder": lambda wanted, lacking: bare.loc[wanted],
        "plain completion": lambda wanted, lacking: _plain(bare, _without(counts, lacking), wanted),
        "ours": lambda wanted, lacking: _ours(phrased, _without(norms, lacking), wanted),
    }
    row("", "Bhatia, nothing left out", "each word left out", "Leuven, each domain", "new kinds")
    for name, vectors in methods.items():
        one_by_one = pd.concat(vectors([word], [word]) for word in _words(rated)).fillna(0)
        by_domain = []
        for domains, nearest in DOMAINS:
            own = _words(pairs := similar[similar["part"].isin(domains)])
            nearness = np.sort(bare @ bare.loc[own].T)[:, -5:].mean(axis=1)
            lacking = [*own, *bare.index[np.argsort(-nearness)[:nearest]]]
            by_domain.append(_r(pairs, vectors(own, lacking)))
        figures = [
            _r(rated, vectors(_words(rated), [])),
            _r(rated, one_by_one),
            pd.concat(by_domain),
            _r(kinds, vectors(_words(kinds), [])),
        ]
        row(name, *(float(r.mean()) for r in figures))


def _stimuli(db: store.Database, name: str, part: str, match: Callable[[str], str]) -> pd.DataFrame:
    query = "SELECT premise_list, conclusion, human, covariates ->> %s FROM stimuli"
    rows = db.rows(f"{query} WHERE stimulus_set = %s", [part, name])
    matched = [([*map(match, premises)], match(to), *rest) for premises, to, *rest in rows]
    return pd.DataFrame(matched, columns=["premises", "conclusion", "human", "part"])


def _kinds() -> pd.DataFrame:
    """Every pair within a kind, with 1 if the two are in the same group."""
    rows = []
    for kind, groups in tomllib.loads(Path(__file__).with_name("kinds.toml").read_text()).items():
        group = {word: n for n, words in enumerate(groups) for word in words.split(", ")}
        rows += [([a], b, float(group[a] == group[b]), kind) for a, b in combinations(group, 2)]
    return pd.DataFrame(rows, columns=["premises", "conclusion", "human", "part"])


def _words(stimuli: pd.DataFrame) -> list[str]:
    return sorted({*stimuli["premises"].explode(), *stimuli["conclusion"]})


def _r(stimuli: pd.DataFrame, vectors: pd.DataFrame) -> pd.Series:
    """Of `overlap` with a blank property, in each part."""
    of = dict(zip(vectors.index, vectors.to_numpy(), strict=True))
    sums = np.array([sum(of[word] for word in premises) for premises in stimuli["premises"]])
    scores = np.vecdot(unit_rows(sums), unit_rows(vectors.loc[stimuli["conclusion"]].to_numpy()))
    parts = stimuli.assign(score=scores).groupby("part")
    return parts.apply(lambda part: part["score"].corr(part["human"]))


def _without(norms: list[Norms], words: Collection[str]) -> list[Norms]:
    """A word goes in all its senses."""
    kept = [
        ~pd.Index(one.items).map(without_sense).isin(map(without_sense, words)) for one in norms
    ]
    return [
        replace(one, items=list(np.array(one.items)[rows]), values=one.values[rows])
        for one, rows in zip(norms, kept, strict=True)
    ]


def _ours(embedded: pd.DataFrame, norms: list[Norms], wanted: list[str]) -> pd.DataFrame:
    known = sorted({word for one in norms for word in one.items})
    fitted = fit(known, embedded.loc[known].to_numpy(), norms)
    vectors = fitted.completion.vectors(embedded.loc[wanted].to_numpy())
    return pd.DataFrame(vectors, wanted, fitted.features)


def _counts(db: store.Database, name: str, norms: Norms) -> Norms:
    """Production frequencies as their square roots, and other norms as they are."""
    values = (space := open_space(db, name)).values(space.items())
    return replace(norms, values=np.sqrt(values) if norms.listed else values)


def _plain(embedded: pd.DataFrame, norms: list[Norms], wanted: list[str]) -> pd.DataFrame:
    """The same regression from the bare word, clipped at 0, with each set at the same length."""
    parts = []
    for one in norms:
        known, mean = embedded.loc[one.items].to_numpy(), one.values.mean(axis=0)
        kernel = np.exp(1.5 * (np.vstack([embedded.loc[wanted], known]) @ known.T - 1))
        new, old = np.vsplit(kernel, [len(wanted)])
        mixes = np.linalg.solve(old + 0.1 * np.eye(len(old)), new.T).T
        length = np.sqrt(np.square(one.values).sum(axis=1).mean())
        parts.append((mixes @ (one.values - mean) + mean).clip(min=0) / length)
    return pd.DataFrame(np.hstack(parts), wanted)
