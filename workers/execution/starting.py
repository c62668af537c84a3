"""Getting a planned job done: in this process, or by the workers."""

from inductdb.store.db.database import Database
from inductdb.store.entities import servers
from inductdb.store.entities.spaces.space import Space
from inductdb.store.errors import InputError
from inductdb.store.jobs.plans import Plan
from inductdb.workers.backends.machine import Machine, require_torch
from inductdb.workers.execution.planning import plan_inputs
from inductdb.workers.execution.runner import Runner
from inductdb.workers.modelling.notebook import DEFINED
from inductdb.workers.modelling.specs import offer


def submit(plan: Plan, description: str, queue: bool) -> int | None:
    """Work that is to run here is refused before it is stored, if this machine cannot do it."""
    needs = plan.requirements()
    for name in DEFINED if queue else []:
        if offer(name) in needs:
            raise InputError(
                f"{name} is defined in this process, and code is never sent to workers. Score it "
                "here, or install it as a plug-in on their machines."
            )
    for need in [] if queue else needs:
        if need == "torch":
            require_torch()
        if need.startswith(servers.OFFER):
            servers.require(plan.db, need)
    return plan.submit(description, queue)


def start(db: Database, job: int | None, queue: bool, machine: Machine) -> None:
    """Run a planned job here, or wake the workers."""
    if job and queue:
        from inductdb.workers.execution.broker import announce  # Celery is slow to import.

        announce(db, job)
    elif job:
        Runner(db, machine).run_job(job)


def ensure_vectors(db: Database, needed: list[tuple[Space, list[str]]], machine: Machine) -> None:
    """Compute and store, in this process, those of the vectors that are missing."""
    if needed:
        with db.transaction():
            plan = Plan(db)
            plan_inputs(plan, needed)
            job = submit(plan, "compute vectors", queue=False)
        start(db, job, False, machine)
