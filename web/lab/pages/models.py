"""Picking models in a form.

A page takes no spec, since one can name a folder of the server, or a checkpoint to download.
"""

from typing import Any

from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue
from inductdb.store.entities.taxonomies import Taxonomy
from inductdb.store.errors import InputError, unknown
from inductdb.web.lab.asking import Ask
from inductdb.workers.operations.offers import STANDARD, lab_models, standard_spec, taxonomy_for


def on_offer(db: Database, ask: Ask) -> dict[str, Any]:
    """For the macro `models`. At first, the standard ones are ticked."""
    return {
        "kinds": STANDARD,
        "ticked": ask.texts("kind") if ask.text("picked") or ask.texts("kind") else list(STANDARD),
        "stored": lab_models(db),
        "taxonomies": [entry.name for entry in catalogue.newest(db, "taxonomy")],
    }


def picked(db: Database, ask: Ask, space: str, words: list[str]) -> list[str]:
    """The specs of the ticked models, for arguments that have these `words`."""
    offer, labels = on_offer(db, ask), ask.texts("model")
    for ticked, known in ((offer["ticked"], STANDARD), (labels, offer["stored"])):
        if strangers := [name for name in ticked if name not in known]:
            raise unknown("model", strangers[0], known)
    if not (offer["ticked"] or labels):
        raise InputError("Tick at least one model.")
    space = catalogue.find(db, "space", space).name
    named = ask.text("taxonomy")
    taxonomy = Taxonomy.open(db, named) if named else taxonomy_for(db, space, words)
    categories = taxonomy.entry.name if taxonomy else None
    return [standard_spec(kind, space, categories) for kind in offer["ticked"]] + labels
