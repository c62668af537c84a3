"""Turning a wish for predictions into batches, with the vectors that they need first."""

from functools import partial
from math import ceil

from inductdb.store.db.database import Database
from inductdb.store.db.ranges import Ranges, count, split
from inductdb.store.entities.arguments import names_in
from inductdb.store.entities.spaces.space import Space
from inductdb.store.jobs.plans import Plan
from inductdb.store.progress import log
from inductdb.workers.backends.vectors import METHODS
from inductdb.workers.execution.scoring import predict
from inductdb.workers.modelling.model import Model
from inductdb.workers.modelling.specs import Built

CHOICES_A_BATCH = 5_000
SAMPLED_RUNS, RUN_LENGTH = 40, 50


def plan_predictions(plan: Plan, built: Built, model_id: int, work: str, wanted: Ranges) -> int:
    """Returns how many of the wanted arguments or choices have no stored prediction."""
    model, record = built.model, built.record
    missing, unstored = plan.missing_predictions(model_id, work, wanted)
    if not missing:
        return unstored
    if notice := model.announce(partial(_rehearse, plan.db, work, missing)):
        log.warning("%s: %s", built.label, notice)
    after = plan_inputs(plan, model.vectors_needed(lambda: names_in(plan.db, work, missing)))
    size = min(model.batch_size(), CHOICES_A_BATCH) if work == "choices" else model.batch_size()
    for piece in split(missing, size):
        plan.add(
            work, record.spec, count(piece), built.needs, after, model_id=model_id, targets=piece
        )
    return unstored


def _rehearse(db: Database, work: str, missing: Ranges, model: Model) -> float:
    pieces = list(split(missing, RUN_LENGTH))
    sample = Ranges(run for piece in pieces[:: ceil(len(pieces) / SAMPLED_RUNS)] for run in piece)
    predict(db, model, work, sample)
    return count(missing) / count(sample)


def plan_inputs(plan: Plan, needed: list[tuple[Space, list[str]]]) -> list[int]:
    """The batches that must finish before all these vectors are stored."""
    return [batch for space, items in needed for batch in plan_vectors(plan, space, items)]


def plan_vectors(plan: Plan, space: Space, items: list[str]) -> list[int]:
    missing, batches = plan.missing_vectors(space.matrix_id, items)
    method, name = METHODS[space.kind], space.entry.pinned_name
    size = max(1, method.values_a_batch // len(space.features))
    for start in range(0, len(missing), size):
        piece = missing[start : start + size]
        after = plan_inputs(plan, [(part.space, part.own_names(piece)) for part in space.parts])
        target = {"matrix_id": space.matrix_id, "items": piece}
        batches.append(plan.add("vectors", name, len(piece), method.needs, after, **target))
    return batches
