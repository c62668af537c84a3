"""The starter set: sixty everyday concepts, model-labelled, with no human ratings."""

import tomllib
from pathlib import Path

import pandas as pd

from inductdb.store.db.database import Database
from inductdb.store.entities.summary import Summary
from inductdb.store.importers.arguments import import_arguments
from inductdb.store.importers.categories import import_categories
from inductdb.store.importers.norms import import_norms

FOLDER = Path(__file__).parent
CREDIT = {"citation": "InductDB's starter set (model-labelled, not human data)", "terms": "MIT"}
WORLD = tomllib.loads((FOLDER / "starter.toml").read_text(encoding="utf-8"))


def starter_categories() -> pd.DataFrame:
    return pd.DataFrame(
        {"item": item, "category": category, "domain": domain, "typicality": 10 - rank}
        for domain, groups in WORLD["categories"].items()
        for category, members in groups.items()
        for rank, item in enumerate(members.split(", "))
    )


def import_starter(db: Database) -> list[Summary]:
    """Store the space, taxonomy and set that are all named `starter`."""
    categories = starter_categories()
    names = categories[["item", "category", "domain"]].to_numpy().tolist()
    features = {feature: _holders(names, listed) for feature, listed in WORLD["features"].items()}
    norms = pd.DataFrame({"item": categories["item"]} | features)
    arguments = pd.read_csv(FOLDER / "arguments.csv")
    norms.attrs = categories.attrs = arguments.attrs = CREDIT
    return [
        import_norms(db, norms, "starter"),
        import_categories(db, categories, "starter"),
        import_arguments(db, arguments, "starter"),
    ]


def _holders(names: list[list[str]], listed: str) -> list[int]:
    """1 for each item that is listed, or whose category or domain is, unless `-item` is too."""
    words = set(listed.split(", "))
    return [
        int(bool(words & {item, *groups}) and f"-{item}" not in words) for item, *groups in names
    ]
