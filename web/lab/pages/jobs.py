"""Jobs and workers, as they go."""

from inductdb import store, workers
from inductdb.store.db.database import Database
from inductdb.web.lab.asking import Ask, Reply


def jobs(db: Database, ask: Ask) -> Reply:
    return ask.page("jobs", jobs=store.list_jobs(db)[::-1], workers=store.list_workers(db))


def job(db: Database, ask: Ask) -> Reply:
    """Once it is done, this goes on to the set that is named as `then`."""
    found = store.list_jobs(db, ask.number("job"))
    if ask.text("then") and found["state"].item() == "done":
        return ask.go_to("sets", ask.text("then"))
    return ask.page("jobs", jobs=found, workers=store.list_workers(db))


def cancel(db: Database, ask: Ask) -> Reply:
    stopped = store.cancel(db, number := ask.number("job"))
    ask.notes.append(f"Cancelled job {number}, with {stopped:,} batches to go.")
    return ask.go_to("jobs")


def retry(db: Database, ask: Ask) -> Reply:
    batches = workers.retry(db, number := ask.number("job"))
    ask.notes.append(f"Job {number}: tried {batches:,} of its batches again.")
    return ask.go_to("jobs")
