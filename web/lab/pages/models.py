"""Picking models in a form.

A page takes no spec, since one can name a folder of the server, or a checkpoint to download.
"""

from typing import Any

from inductdb.store.db.database import Database
from inductdb.store.errors import InputError, unknown
from inductdb.web.lab.asking import Ask
from inductdb.workers.operations.offers import STANDARD, lab_models, standard_spec


def on_offer(db: Database, ask: Ask) -> dict[str, Any]:
    """For the macro `models`. At first, the standard ones are ticked."""
    kinds = ask.texts("kind") if ask.text("picked") or ask.texts("kind") else list(STANDARD)
    return {"kinds": STANDARD, "ticked": kinds, "stored": lab_models(db)}


def picked(db: Database, ask: Ask, space: str) -> list[str]:
    offered = on_offer(db, ask)
    for name in {*offered["ticked"]} - {*STANDARD} | {*ask.texts("model")} - {*offered["stored"]}:
        raise unknown("model", name, [*STANDARD, *offered["stored"]])
    specs = [standard_spec(db, kind, space) for kind in offered["ticked"]] + ask.texts("model")
    if not specs:
        raise InputError("Tick at least one model.")
    return specs
