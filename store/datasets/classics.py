"""Osherson and colleagues' similarities and phenomena, and Rosch's typicality ratings."""

from collections.abc import Iterator

import pandas as pd

from inductdb.store.datasets.dataset import Dataset, Loader
from inductdb.store.datasets.download import on_github
from inductdb.store.entities.summary import Summary
from inductdb.store.importers.categories import import_categories
from inductdb.store.importers.similarities import import_similarities


def _osherson(source: Loader) -> Iterator[Summary]:
    name = "osherson1990"
    pairs = source.files.csv("osherson_similarities.csv", names=["item 1", "item 2", "value"])
    yield import_similarities(source.db, source.credited(pairs), name)
    mammals = pd.DataFrame({"item": sorted({*pairs["item 1"], *pairs["item 2"]})})
    yield import_categories(source.db, source.credited(mammals.assign(category="mammal")), name)

    arguments = source.files.csv("osherson_phenomena.csv").set_index("query_number")
    options = {
        n: arguments[arguments["argument_label"] == label] for n, label in enumerate("AB", 1)
    }
    rows = options[1][["phenomenon_name"]].assign(property=options[1]["property"].str.rstrip("."))
    for n, option in options.items():
        for k in (1, 2, 3):
            rows[f"argument {n} premise {k}"] = option[f"p{k}_cat"]
        rows[f"argument {n} conclusion"] = option["c_cat"]
        rows[f"votes {n}"] = option["human_votes"]
    yield from source.stimuli(name, rows)


def _rosch(source: Loader) -> Iterator[Summary]:
    ratings = source.files.csv("rosch1975_ratings.csv")
    # Her scale runs from 1, the best example, to 7. The store's typicality rises.
    rows = ratings[["item", "category"]].assign(typicality=(8 - ratings["rating"]).round(2))
    rows.loc[rows["item"] == "bat", "item"] = rows["category"].map(
        {"bird": "bat (animal)", "toy": "bat (sporting)"}
    )
    yield import_categories(source.db, source.credited(rows), "rosch1975")


OSHERSON = Dataset(
    name="osherson1990",
    holds="Similarities of ten mammals, their taxonomy, and votes on eleven phenomena",
    citation="Osherson, Smith, Wilkie, Lopez and Shafir (1990), Psychological Review 97; "
    "typed up by Han et al.",
    terms="MIT repositories",
    load=_osherson,
    downloads=on_github(
        "S-J-HAN/InductiveReasoningInLargeLanguageModels",
        "0888856bbce044dbc3e4d80d644864781952ab24",
        [
            (
                "data/setup/raw/osherson/osherson_similarities.csv",
                "77484f8f3c118a429d0d68d0119508a66c47479048af3ffaced2508b08ef155f",
            ),
        ],
    )
    + on_github(
        "S-J-HAN/GPT-3-Property-Induction",
        "e4428ca49e02a5c32812b3df6a4021a7f1c78b51",
        [
            (
                "data/osherson_phenomena.csv",
                "0d2ffe9d6186161500e1260e67d0ba3225bd58405af1bb17759f547b6031bad5",
            ),
        ],
    ),
)
ROSCH = Dataset(
    name="rosch1975",
    holds="Typicality in ten categories, as 8 minus her rating",
    citation="Rosch (1975), Journal of Experimental Psychology: General 104; "
    "typed up by Misra, Ettinger and Rayz",
    terms="MIT repository",
    load=_rosch,
    downloads=on_github(
        "kanishkamisra/typicalityprobing",
        "d7c523b2f914fa3f6d118d994f53c3c24be677b6",
        [
            (
                "data/rosch1975/rosch1975_ratings.csv",
                "1d7eed77ed67b0cbc7320ba4f3d9cdbc12f0a91d6445f2c3c360c4cd0502b278",
            ),
        ],
    ),
)
