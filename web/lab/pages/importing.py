"""Uploading a file, seeing how it was read, and storing it. Also the public data sets."""

import re
from dataclasses import replace
from pathlib import Path

from inductdb import store
from inductdb.store.browse.samples import sample
from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue
from inductdb.store.entities.models import may_score
from inductdb.store.entities.summary import Summary
from inductdb.store.errors import InputError, unknown
from inductdb.store.reports.commands import command
from inductdb.web.lab.asking import Ask, Reply
from inductdb.web.lab.forms import discard, uploaded
from inductdb.web.lab.pages.layouts import LAYOUTS, NAME, SET, Field, Layout


def choose(db: Database, ask: Ask) -> Reply:
    return ask.page("upload", layouts=LAYOUTS, may_write=may_score(db))


def receive(db: Database, ask: Ask) -> Reply:
    file, *_ = uploaded(ask.folder, upload := ask.part("upload"))
    name = " ".join(re.findall(r"\w[\w.-]*", file.stem))
    where = {"name": name} if NAME in _layout(ask).fields else {SET.name: ask.text("set")}
    return ask.go_to("upload", upload, kind=ask.text("kind"), set=ask.text("set"), **where)


def preview(db: Database, ask: Ask) -> Reply:
    """The real import, in a transaction that is rolled back."""
    files, layout = uploaded(ask.folder, ask.part("upload")), _layout(ask)
    summary = rows = None
    if not ask.error and (SET not in layout.fields or ask.text(SET.name)):
        with ask.keeping_errors(), db.transaction(rollback=True):
            summary = replace(_import(db, ask, files), dry_run=True)
            rows = sample(db, ask.text("kind"), summary.entry)
    typed = [word for field in _given(ask) for word in field.typed(ask)]
    return ask.page(
        "preview",
        files=[file.name for file in files],
        layout_of_file=layout,
        sets=[entry.name for entry in catalogue.newest(db, "set")],
        summary=summary,
        rows=rows,
        source=command(["import", ask.text("kind"), *(file.name for file in files), *typed]),
    )


def finish(db: Database, ask: Ask) -> Reply:
    files = uploaded(ask.folder, upload := ask.part("upload"))
    if ask.text("do") == "discard":
        discard(ask.folder, upload)
        return ask.go_to("upload")
    if ask.text("do") != "store":
        options = {field.name: ask.text(field.name) for field in _layout(ask).fields}
        return ask.go_to("upload", upload, kind=ask.text("kind"), set=ask.text("set"), **options)
    with ask.keeping_errors():
        summary = _import(db, ask, files)
        discard(ask.folder, upload)
        ask.notes.append(str(summary))
        if summary.entry.kind != "set":
            return _back(ask)
        then = "score" if ask.text("kind") == "arguments" else ""
        return ask.go_to("sets", summary.entry.name, then)
    return preview(db, ask)


def _import(db: Database, ask: Ask, files: list[Path]) -> Summary:
    kind = ask.text("kind")
    if len(files) > 1 and kind != "responses":
        raise InputError(f"Upload one file of {kind} at a time.")
    options = {_layout(ask).fields[0].name: ""} | {f.name: f.value(ask) for f in _given(ask)}
    importer = getattr(store, f"import_{kind}")
    summary: Summary = importer(db, files if kind == "responses" else files[0], **options)
    return summary


def _layout(ask: Ask) -> Layout:
    if (kind := ask.text("kind")) not in LAYOUTS:
        raise unknown("kind of file", kind, LAYOUTS)
    return LAYOUTS[kind]


def _given(ask: Ask) -> list[Field]:
    return [field for field in _layout(ask).fields if field.words(ask)]


def datasets(db: Database, ask: Ask) -> Reply:
    return ask.page("datasets", datasets=store.list_datasets(), may_write=may_score(db))


def add_dataset(db: Database, ask: Ask) -> Reply:
    with ask.keeping_errors():
        if (name := ask.text("dataset")) == "starter":
            ask.notes += map(str, store.import_starter(db))
        else:
            ask.notes += map(str, store.import_dataset(db, name))
        return _back(ask)
    return datasets(db, ask)


def _back(ask: Ask) -> Reply:
    """To the set that was waiting for norms, if one was."""
    return ask.go_to("sets", ask.text("set"), "score") if ask.text("set") else ask.go_to()
