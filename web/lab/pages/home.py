"""What the store holds."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import pandas as pd

from inductdb import store
from inductdb.store.db.database import Database
from inductdb.store.entities.spaces.kinds import open_space
from inductdb.store.errors import unknown
from inductdb.store.reports.commands import command
from inductdb.web.lab.asking import Ask, Reply, address
from inductdb.web.lab.pages.links import linked, page_of

ON_THE_HOME_PAGE, ITEMS_SHOWN, FOUND = 15, 500, 50


@dataclass(frozen=True)
class Listing:
    meaning: str
    source: str
    read: Callable[[Database], pd.DataFrame]
    kind: str

    def table(self, db: Database) -> pd.DataFrame:
        table = self.read(db)
        return linked(table, table.columns[0], lambda row: page_of(self.kind, row.iloc[0]))


def _models(db: Database) -> pd.DataFrame:
    return store.stored(db, "models").query("current")[["model", "owner", "created"]]


def _jobs(db: Database) -> pd.DataFrame:
    return store.list_jobs(db)[::-1][["job", "description", "owner", "state", "done", "total"]]


LISTINGS = {
    "sets": Listing(
        "Stimuli, with any human data.",
        "inductdb list sets",
        partial(store.stored, what="sets"),
        "set",
    ),
    "spaces": Listing(
        "The features that models know of each item.",
        "inductdb list spaces",
        partial(store.stored, what="spaces"),
        "space",
    ),
    "models": Listing("Those that have scored a set.", "inductdb list models", _models, "model"),
    "studies": Listing(
        "Online studies, by arm.", "inductdb study status", store.study_status, "study"
    ),
    "jobs": Listing("The latest scoring and training.", "inductdb jobs", _jobs, "job"),
}


def home(db: Database, ask: Ask) -> Reply:
    lists = [(what, listing, listing.table(db)) for what, listing in LISTINGS.items()]
    return ask.page("home", lists=lists, most=ON_THE_HOME_PAGE)


def whole_list(db: Database, ask: Ask) -> Reply:
    if (what := ask.part("what")) not in LISTINGS:
        raise unknown("list", what, LISTINGS)
    return ask.page("list", what=what, listing=LISTINGS[what], table=LISTINGS[what].table(db))


def search(db: Database, ask: Ask) -> Reply:
    def url(row: pd.Series) -> str:
        if row["kind"] == "argument":
            return address("sets", row["found_in"], "arguments", search=row["name"])
        if row["kind"] == "item":
            return address("item", name=row["name"], space=row["found_in"])
        return page_of(row["kind"], row["name"])

    found = store.search(db, text := ask.text("q"), FOUND)
    is_cut = bool((found["kind"].value_counts() >= FOUND).any())
    source = f"store.search(db, {text!r})"
    return ask.page("search", found=linked(found, "name", url), is_cut=is_cut, source=source)


def details(db: Database, ask: Ask) -> Reply:
    kind, name = ask.part("kind"), ask.text("name")
    facts = store.show(db, name)
    if (facts := facts[facts["kind"] == kind]).empty:
        raise unknown(kind, name, [])
    items = sorted(open_space(db, name).items()) if kind == "space" else []
    return ask.page(
        "details",
        facts=facts.drop(columns="kind"),
        source=command(["show", name]),
        items=items[:ITEMS_SHOWN],
        more=len(items[ITEMS_SHOWN:]),
    )
