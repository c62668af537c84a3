"""Which model to believe: each on each study, and none on data that it was fitted to."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from inductdb.store.analysis.board import Board, sets_with_evidence
from inductdb.store.analysis.standings import OVERALL, Entrant, standings
from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue
from inductdb.store.entities.labels import current_models
from inductdb.store.entities.models import may_score
from inductdb.store.entities.spaces.kinds import (
    how_to_score_any_word,
    open_space,
    space_for_any_word,
)
from inductdb.store.errors import InductDBError, InputError
from inductdb.store.progress import log, progress
from inductdb.workers.backends.machine import Machine, has_torch
from inductdb.workers.backends.vectors import is_slow
from inductdb.workers.modelling.notebook import Models, specs_of
from inductdb.workers.modelling.specs import Built, build, class_of, kinds, offer, parse
from inductdb.workers.modelling.text_model import TextModel
from inductdb.workers.operations.left_out import leave_out
from inductdb.workers.operations.offers import STANDARD
from inductdb.workers.operations.score import compute_missing

WELL_COVERED = 0.9
NO_CODE = "it cannot be fitted again here, as a model in it is not defined"
NOTHING = "There is no study with 5 or more rows of human data. `inductdb list datasets` has some."


@progress("Ranking")
def leaderboard(
    db: Database,
    models: Models = (),
    *,
    sets: str | Sequence[str] = (),
    figure: str | Path | None = None,
    device: str | None = None,
) -> pd.DataFrame:
    """Rank `models` on every study in the store, or in some `sets`. Missing scores are computed.

    Without `models`, it ranks the standard ones, and all that the studies were scored with.
    `figure` is a .png, .svg or .pdf file to draw, and `device` is cpu, cuda or cuda:N.

    Returns a row for each `study` and `model`, after those of the study `all`, which are in order
    of `rank`. Each has the `share` of the noise ceiling with `ci_low` and `ci_high`, `p_vs_leader`,
    `coverage`, and whether the model was `chosen_on` it. `docs/leaderboard.md` explains them all.
    """
    if figure:
        from inductdb.store.reports import leaders  # Matplotlib is slow to import.

        leaders.check_name(figure)
    machine, evidence = Machine(device), sets_with_evidence(db, sets)
    board = Board(evidence, _spelling(db))
    if not (evidence and board.studies):
        raise InputError(NOTHING)
    entries = [results.entry for results in evidence]
    scored = {label for entry in entries for label in current_models(db, entry, borrowed=True)}
    if named := specs_of(models):
        chosen = dict(_named(db, spec, scored, machine) for spec in named)
        to_score = list(filter(None, chosen.values()))
    else:
        labels = [label for label in scored if board.is_entered(label, minor_too=bool(sets))]
        chosen = {label: _built(db, label, machine) for label in labels} | _standard(db, machine)
        to_score = [built for built in chosen.values() if built and _is_quick(built)]
    if to_score and may_score(db):
        compute_missing(db, entries, to_score, machine)
    entrants = [_entrant(db, board, label, chosen[label], machine) for label in sorted(chosen)]
    if not (entrants := [e for e in entrants if named or np.isfinite(e.scores).any()]):
        raise InputError("No model has scored these studies. Name one with --model.")
    table = standings(board, entrants)
    if not named and not space_for_any_word(db) and _leaves_gaps(table):
        log.warning("Some models lack words. %s.", how_to_score_any_word(db))
    if figure:
        leaders.draw(table, figure)
    return table


def _leaves_gaps(table: pd.DataFrame) -> bool:
    own = table[(table["study"] == OVERALL) & ~table["model"].str.startswith("imported:")]
    return bool(own["coverage"].max() < WELL_COVERED)


def _spelling(db: Database) -> Callable[[str], str]:
    """Gives a name as the default space has it."""
    if not catalogue.default_name(db, "space"):
        return str
    vocabulary = open_space(db).vocabulary()
    return lambda name: vocabulary.get(name) or name


def _named(db: Database, spec: str, scored: set[str], machine: Machine) -> tuple[str, Built | None]:
    """With its label. One that cannot be built here may be imported, or scored elsewhere."""
    try:
        built = build(db, spec, machine)
    except InductDBError:
        meant = {spec, f"imported:{spec}"} & scored
        meant = meant or {label for label in scored if label.startswith(f"{spec}:")}
        if len(meant) != 1 or parse(spec)[0] in kinds().keys() - {"fitted"}:
            raise
        return meant.pop(), None
    return built.label, built


def _built(db: Database, label: str, machine: Machine) -> Built | None:
    """None if it is of no kind that this process has, or if it would look a checkpoint up."""
    kind = label.partition(":")[0]
    if kind in kinds() and not issubclass(class_of(kind), TextModel):
        with suppress(InductDBError):
            return build(db, label, machine)
    return None


def _standard(db: Database, machine: Machine) -> dict[str, Built | None]:
    """Those that suit the default space, and the one that takes any word."""
    if not catalogue.default_name(db, "space"):
        return {}
    spaces = [space.entry.name for space in (open_space(db), space_for_any_word(db)) if space]
    specs = (f"{kind}:space={space}" for space in spaces for kind in STANDARD)
    return {b.label: b for spec in specs if (b := _built(db, spec, machine)) and _is_quick(b)}


def _is_quick(built: Built) -> bool:
    """Whether it may be computed unasked: at no cost, in a short time, and with what is here."""
    requires = [need for need in built.needs.requires if not need.startswith(offer(""))]
    spaces = [space for space, _ in built.model.vectors_needed(list)]
    return not (requires or any(is_slow(s) or not has_torch() for s in spaces))


def _entrant(
    db: Database, board: Board, label: str, built: Built | None, machine: Machine
) -> Entrant:
    entrant = Entrant(label, board.stored_scores(label))
    if built:
        entrant.chosen_on = set(built.model.chosen_on())
        if training := built.model.training():
            leave_out(db, board, entrant, built, training, machine)
    elif label.startswith("fitted:"):
        entrant.scores[:] = np.nan
        entrant.notes = {study.name: NO_CODE for study in board.studies}
        log.warning("%s is left out: %s.", label, NO_CODE)
    else:
        entrant.chosen_on = {mark for results in board.sets for mark in results.fitted_on(label)}
    return entrant
