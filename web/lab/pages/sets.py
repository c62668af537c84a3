"""A set's arguments, its versions and its downloads."""

import tempfile
from pathlib import Path
from typing import Any

from inductdb import store, workers
from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue
from inductdb.store.errors import unknown
from inductdb.store.reports.commands import command
from inductdb.store.reports.tables import Link
from inductdb.web.lab.asking import Ask, Reply, address
from inductdb.web.lab.pages.links import linked

ROWS = 50
KEYS = ("id", "option", "premises", "conclusion")
DOWNLOADS = ["rows.csv", "rows.xlsx", "predictions.csv", "responses.csv", "report.html"]


def arguments(db: Database, ask: Ask) -> Reply:
    name, start, wanted = ask.part("set"), ask.number("start"), _wanted(ask)
    table = store.set_rows(db, name, **wanted, start=start, count=ROWS)
    headings = {}
    for column in table:
        is_sorted = column == wanted["sort"]
        arrow = " \u2193" if wanted["descending"] else " \u2191"
        url = ask.here(sort=column, descending=is_sorted and not wanted["descending"], start=0)
        headings[column] = Link(column + arrow if is_sorted else column, url)
    given = "".join(f", {key}={value!r}" for key, value in wanted.items() if value)
    return ask.page(
        "arguments",
        table=table.rename(columns=headings),
        keys=[headings[key] for key in KEYS if key in headings],
        columns=list(table.dropna(axis="columns", how="all")),
        wanted=wanted,
        start=start,
        step=ROWS,
        total=table.attrs["total"],
        source=f"store.set_rows(db, {name!r}{given})",
    )


def versions(db: Database, ask: Ask) -> Reply:
    entry = catalogue.find(db, "set", name := ask.part("set"))
    history = store.versions(db, name)
    facts = store.show(db, name).query("kind == 'set'").drop(columns="kind")
    return ask.page(
        "versions",
        history=linked(
            history,
            "version",
            lambda row: address("sets", f"{entry.name}@{row['version']}", "arguments"),
        ),
        history_source=f"store.versions(db, {entry.name!r})",
        facts=facts,
        facts_source=command(["show", name]),
    )


def download(db: Database, ask: Ask) -> Reply:
    if (what := ask.part("what")) not in DOWNLOADS:
        raise unknown("download", what, DOWNLOADS)
    entry = catalogue.find(db, "set", name := ask.part("set"))
    out = Path(tempfile.mkdtemp(dir=ask.folder), f"{Path(entry.name).name[:50]}-{what}")
    if what == "report.html":
        workers.report(db, name, out, by=ask.texts("by"), models=ask.texts("model"), title=name)
    elif what.startswith("rows"):
        store.export_set_rows(db, name, out, **_wanted(ask))
    else:
        store.export(db, Path(what).stem, name, out)
    return Reply(file=out)


def _wanted(ask: Ask) -> dict[str, Any]:
    sort = next(iter(ask.texts("sort")), "")
    return {"search": ask.text("search"), "sort": sort, "descending": bool(ask.text("descending"))}
