"""Turning a wish for predictions into batches, with the vectors that they need first."""

from itertools import islice

from inductdb.store.db.ranges import Ranges, count, split
from inductdb.store.entities.arguments import names_in
from inductdb.store.entities.spaces.space import Space
from inductdb.store.jobs.plans import Plan
from inductdb.store.jobs.routing import Needs
from inductdb.store.progress import log
from inductdb.workers.modelling.specs import Built

SENTENCES_A_BATCH = 130_000
CHOICES_A_BATCH = 5_000


def plan_predictions(plan: Plan, built: Built, model_id: int, work: str, wanted: Ranges) -> int:
    """Returns how many of the wanted arguments or choices have no stored prediction."""
    model, record = built.model, built.record
    missing, unstored = plan.missing_predictions(model_id, work, wanted)
    if not missing:
        return unstored
    if notice := model.announce(count(missing)):
        log.warning("%s: %s", built.label, notice)
    after = plan_inputs(plan, model.vectors_needed(lambda: names_in(plan.db, work, missing)))
    size = min(model.batch_size(), CHOICES_A_BATCH) if work == "choices" else model.batch_size()
    for piece in split(missing, size):
        plan.add(
            work, record.spec, count(piece), built.needs, after, model_id=model_id, targets=piece
        )
    return unstored


def plan_inputs(plan: Plan, needed: list[tuple[Space, list[str]]]) -> list[int]:
    """The batches that must finish before all these vectors are stored."""
    return [batch for space, items in needed for batch in plan_vectors(plan, space, items)]


def plan_vectors(plan: Plan, space: Space, items: list[str]) -> list[int]:
    missing, batches = plan.missing_vectors(space.matrix_id, items)
    remaining, size = iter(missing), max(1, SENTENCES_A_BATCH // len(space.features))
    needs, name = Needs(("torch",), gpu=True), space.entry.pinned_name
    while piece := list(islice(remaining, size)):
        batches.append(
            plan.add("vectors", name, len(piece), needs, matrix_id=space.matrix_id, items=piece)
        )
    return batches
