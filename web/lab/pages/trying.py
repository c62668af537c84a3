"""One typed argument, and one item."""

import pandas as pd

from inductdb import workers
from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue
from inductdb.store.entities.spaces.kinds import open_space
from inductdb.store.errors import InductDBError
from inductdb.store.language.arguments import Argument, Arguments
from inductdb.store.reports.commands import command
from inductdb.web.lab.asking import Ask, Reply, address
from inductdb.web.lab.pages.links import linked
from inductdb.web.lab.pages.models import on_offer, picked
from inductdb.workers.operations.judge import space_for
from inductdb.workers.operations.offers import refuse_costly

TOP = 20


def argument(db: Database, ask: Ask) -> Reply:
    spaces, found = [entry.name for entry in catalogue.newest(db, "space")], None
    if ask.text("argument") and spaces:
        with ask.keeping_errors():
            found = _tried(db, ask, ask.text("argument"), ask.text("property"))
    return ask.page("try", spaces=spaces, offer=on_offer(db, ask), found=found)


def _tried(db: Database, ask: Ask, text: str, property: str) -> dict[str, object]:
    names = Arguments.of([Argument.parse(text, property)]).names
    space = open_space(db, ask.text("space")) if ask.text("space") else space_for(db, names)
    specs = picked(db, ask, space.entry.name, names)
    judged = pd.concat(_judged(db, text, property, spec) for spec in specs)
    worded = ["--property", property] if property else []
    return {
        "names": list(filter(space.vocabulary().get, names)),
        "space": space.entry.name,
        "scores": judged.filter(["model", "score", "reason", "note"]).drop_duplicates("model"),
        "features": _features(judged),
        "source": command(["judge", text, *worded, "--explain"], models=specs),
    }


def _judged(db: Database, text: str, property: str, spec: str) -> pd.DataFrame:
    """A model that does not suit the space has its reason, and the others go on."""
    try:
        refuse_costly(db, spec)
        return workers.judge(db, text, spec, property=property, explain=True)
    except InductDBError as error:
        return pd.DataFrame({"model": [spec], "score": float("nan"), "reason": str(error)})


def _features(judged: pd.DataFrame) -> dict[str, pd.DataFrame]:
    parts = judged.set_index("model").drop(columns=["score", "reason", "note"], errors="ignore")
    return dict(iter(parts.dropna(how="all").groupby("model", sort=False)))


def item(db: Database, ask: Ask) -> Reply:
    name, space = ask.text("name"), catalogue.find(db, "space", ask.text("space") or None).name
    found = workers.show(db, name, space=space, top=TOP)
    is_feature = found.pop("kind") == "feature"
    near = linked(
        found[~is_feature], "name", lambda row: address("item", name=row["name"], space=space)
    )
    return ask.page(
        "item",
        space=space,
        features=found[is_feature].rename(columns={"name": "feature"}),
        near=near.rename(columns={"name": "item", "value": "similarity"}),
        source=command(["show", name, "--space", space]),
    )
