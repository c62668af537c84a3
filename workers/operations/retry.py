"""Trying a job again."""

from inductdb.store.db.database import Database
from inductdb.store.entities.spaces.kinds import open_space
from inductdb.store.jobs.plans import Plan
from inductdb.store.jobs.retries import reopen
from inductdb.store.jobs.routing import Needs
from inductdb.workers.backends.machine import Machine
from inductdb.workers.execution.planning import plan_predictions, plan_vectors
from inductdb.workers.execution.starting import start
from inductdb.workers.modelling.specs import build


def retry(db: Database, job: int, *, device: str | None = None) -> int:
    """Plan afresh what failed or was stopped in a `job`, and run it where it ran before.

    `device` is for a job that runs here. Returns the number of batches that it then had to do.
    """
    machine = Machine(device)
    with db.transaction():
        plan = Plan(db)
        reopened = reopen(plan, job)
        for batch in reopened.dropped:
            if batch.work == "vectors":
                plan_vectors(plan, open_space(db, batch.spec), batch.items)
            elif batch.work == "training":
                plan.add("training", batch.spec, 1, Needs(tuple(batch.requires), batch.gpu))
        for work, spec, model_id, targets in reopened.scorings:
            plan_predictions(plan, build(db, spec, machine), model_id, work, targets)
        plan.attach(job, reopened.queued)
    start(db, job, reopened.queued, machine)
    return len(plan.batches)
