"""Which model is best: on one set, and on all."""

from inductdb import store, workers
from inductdb.store.analysis.board import with_human_data
from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue
from inductdb.store.entities.cells import cells_of, levels_of
from inductdb.store.entities.labels import current_models
from inductdb.store.entities.sets import row_count
from inductdb.store.reports.leaders import board_sections
from inductdb.store.reports.page import drawn
from inductdb.web.lab.asking import Ask, Reply
from inductdb.workers.operations.offers import STANDARD

MANY_SCORES = 1_000_000
"""Analysing more takes minutes and much memory, so a page asks first."""


def results(db: Database, ask: Ask) -> Reply:
    entry = catalogue.find(db, "set", name := ask.part("set"))
    models, chosen, sections = current_models(db, entry), ask.texts("model"), []
    is_large = row_count(entry) * len(chosen or models) > MANY_SCORES and not ask.text("large")
    if models and not is_large:
        with ask.keeping_errors():
            sections = drawn(store.report_sections(db, name, by=ask.texts("by"), models=chosen))
    factors = list(levels_of(cells_of(db, entry.name)))
    covariates = [column for column, kind in entry.details["covariates"] if kind == "text"]
    splits = [*factors, *covariates, "effect", "group", "n_premises", "participant"]
    return ask.page(
        "results",
        sections=sections,
        models=models,
        splits=list(dict.fromkeys(splits)),
        factors=factors,
        is_large=is_large,
    )


def leaderboard(db: Database, ask: Ask) -> Reply:
    studies, chosen, sections = with_human_data(db), ask.texts("set"), []
    rows = sum(row_count(entry) for entry in studies if entry.name in chosen or not chosen)
    is_large = rows * len(STANDARD) > MANY_SCORES and not ask.text("large")
    if studies and not is_large:
        with ask.keeping_errors():
            sections = drawn(board_sections(workers.leaderboard(db, sets=chosen), chosen))
    names = [entry.name for entry in studies]
    return ask.page("leaderboard", sections=sections, names=names, is_large=is_large)
