"""The workers that are alive, and the batches that they should be woken for."""

from datetime import timedelta

import pandas as pd
from sqlalchemy import delete, exists, func, select
from sqlalchemy.dialects.postgresql import insert

from inductdb.store.db.bulk import frame
from inductdb.store.db.database import Database
from inductdb.store.db.schema import BATCHES, IS_ALIVE, WORKERS
from inductdb.store.jobs.leases import FOR_WORKER, READY, reap
from inductdb.store.jobs.status import in_job

Call = tuple[int, bool]
"""A batch's id, and whether to ring for it on the queue of the GPUs."""


def report_alive(db: Database, name: str, device: str, offers: list[str], seconds: float) -> None:
    """List a worker for so many seconds more."""
    until = func.now() + timedelta(seconds=seconds)
    facts = {"device": device, "offers": offers, "alive_until": until}
    row = insert(WORKERS).values(name=name, **facts)
    db.execute(row.on_conflict_do_update(index_elements=["name"], set_=facts))


def sign_off(db: Database, name: str) -> None:
    db.execute(delete(WORKERS).filter_by(name=name))


def list_workers(db: Database) -> pd.DataFrame:
    """Each live `worker`, with its `device` and what it `offers`: models, torch and endpoints."""
    offers = func.array_to_string(WORKERS.c.offers, ", ").label("offers")
    query = select(WORKERS.c.name.label("worker"), WORKERS.c.device, offers)
    return frame(db, query.where(IS_ALIVE).order_by(WORKERS.c.name))


def calls_for_job(db: Database, job: int, most: int) -> list[Call]:
    """The first of a job's batches that wait."""
    any_gpu = exists().where(WORKERS.c.device != "cpu", IS_ALIVE)
    query = select(BATCHES.c.id, (BATCHES.c.gpu & any_gpu).label("gpu"))
    query = query.where(in_job(job), BATCHES.c.state == "pending")
    return db.rows(query.order_by(BATCHES.c.turn).limit(most))


def calls_for_worker(db: Database, name: str, has_gpu: bool) -> list[Call]:
    """A batch that this worker could claim now, if there is one."""
    reap(db)
    query = f"SELECT id, gpu FROM store.batches b WHERE {READY} AND {FOR_WORKER} LIMIT 1"
    return [(batch.id, batch.gpu and has_gpu) for batch in db.rows(query, {"worker": name})]
