"""Generating an effect's stimuli."""

from inductdb import store
from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue
from inductdb.store.entities.models import may_score
from inductdb.store.errors import InputError
from inductdb.web.lab.asking import Ask, Reply


def choose(db: Database, ask: Ask) -> Reply:
    names = {
        kind: (
            [entry.name for entry in catalogue.newest(db, kind)],
            catalogue.default_name(db, kind),
        )
        for kind in ("taxonomy", "space")
    }
    return ask.page("generate", effects=store.list_effects(), names=names, may_write=may_score(db))


def generate(db: Database, ask: Ask) -> Reply:
    name = ask.text("name", ask.text("effect"))
    with ask.keeping_errors():
        if catalogue.lookup(db, "set", name) and not ask.text("replace"):
            raise InputError(
                f"The store already has a set {name}. Choose another name, or tick the box to "
                "make a new version of it. Its responses would stay with the old version."
            )
        summary = store.generate(
            db,
            ask.text("effect"),
            name,
            n=ask.number("n") if ask.text("n") else None,
            seed=ask.number("seed"),
            categories=[name.strip() for name in ask.text("categories").split(",") if name.strip()],
            property=ask.text("property"),
            space=ask.text("space") or None,
            taxonomy=ask.text("taxonomy") or None,
        )
        ask.notes.append(str(summary))
        return ask.go_to("sets", summary.entry.name, "arguments")
    return choose(db, ask)
