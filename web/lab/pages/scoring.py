"""Picking models for a set, and scoring it."""

from inductdb import store, workers
from inductdb.store.db.database import Database
from inductdb.store.entities.models import may_score
from inductdb.web.lab.asking import Ask, Reply
from inductdb.web.lab.pages.models import on_offer, picked
from inductdb.workers.operations.offers import spaces_for, suited, words_of


def choose(db: Database, ask: Ask) -> Reply:
    spaces = spaces_for(db, words_of(db, ask.part("set")))
    return ask.page("score", spaces=spaces, offer=on_offer(db, ask), may_write=may_score(db))


def score(db: Database, ask: Ask) -> Reply:
    """With no worker alive it is done here, so that a laptop needs none."""
    name, queue = ask.part("set"), not store.list_workers(db).empty
    with ask.keeping_errors():
        specs = suited(db, picked(db, ask, ask.text("space"), words_of(db, name)))
        jobs = workers.score(db, name, specs, queue=queue)["job"]
        if queue and jobs.notna().any():
            return ask.go_to("jobs", jobs.iloc[0], then=name)
        return ask.go_to("sets", name)
    return choose(db, ask)
