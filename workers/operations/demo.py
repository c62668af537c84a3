"""The demo: the starter set from import to report, in a temporary store."""

import tempfile
from pathlib import Path

import pandas as pd

from inductdb.store.admin.opening import connect
from inductdb.store.analysis.group_effects import effects
from inductdb.store.browse.exports import export, table
from inductdb.store.datasets.starter import import_starter, starter_categories
from inductdb.store.db.database import Database
from inductdb.store.db.embedded import EmbeddedServer
from inductdb.store.formats.folders import filling
from inductdb.store.formats.writer import write_table
from inductdb.store.progress import log, progress
from inductdb.store.reports.sets import report
from inductdb.store.stimuli.generation import generate
from inductdb.workers.operations.score import score

MODELS = ["overlap", "scm", "context"]
EFFECTS = [
    *("similarity", "premise-typicality", "diversity-general", "monotonicity-specific"),
    *("nonmonotonicity-specific", "context-categorization"),
]


@progress("Running the demo")
def demo(out: str | Path = "inductdb-demo") -> tuple[pd.DataFrame, pd.DataFrame]:
    """Write a report on the starter set, and sample files, to the folder `out`.

    Returns two tables with a column for each model: the score of each `argument`, and the verdict
    on each `effect`.
    """
    with tempfile.TemporaryDirectory() as home:
        try:
            with connect(home=home) as db, filling(out, "demo") as draft:
                return _run(db, draft)
        finally:
            EmbeddedServer(Path(home)).stop()


def _run(db: Database, out: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    for summary in import_starter(db):
        log.info("%s", str(summary).splitlines()[0])
    for effect in EFFECTS:
        generate(db, effect, effect)
    score(db, ["starter", *EFFECTS], MODELS)
    report(db, ["starter", *EFFECTS], out / "report.html", title="InductDB demo")
    export(db, "vectors", "starter", out / "norms.csv")
    export(db, "arguments", "starter", out / "arguments.csv")
    write_table(starter_categories(), out / "categories.csv")

    scores = table(db, "predictions", "starter")
    scores["argument"] = scores["premises"] + " -> " + scores["conclusion"]
    return _by_model(scores, "argument", "score"), _by_model(
        effects(db, EFFECTS), "effect", "verdict"
    )


def _by_model(results: pd.DataFrame, row: str, value: str) -> pd.DataFrame:
    kinds = results.assign(model=results["model"].str.split(":").str[0])
    wide = kinds.pivot(index=row, columns="model", values=value)
    return wide.loc[results[row].unique(), MODELS].reset_index()
