"""Storing a study, with all that its participants will see."""

import json
import secrets
from collections.abc import Iterator, Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any

import pandas as pd
from psycopg.types.json import Jsonb
from sqlalchemy import func, insert, select, update

from inductdb.store import limits
from inductdb.store.db.bulk import copy_frame
from inductdb.store.db.database import Database
from inductdb.store.db.schema import SESSIONS, STUDIES, STUDY_KEYS, STUDY_LISTS, STUDY_ROWS
from inductdb.store.entities import catalogue
from inductdb.store.entities.catalogue import Entry
from inductdb.store.entities.cells import cells_of, levels_of, scales_of
from inductdb.store.entities.responses import raters
from inductdb.store.entities.sessions import delete_study
from inductdb.store.entities.sets import arguments_of
from inductdb.store.entities.summary import Summary
from inductdb.store.errors import InductDBError, InputError, NotFoundError, listing
from inductdb.store.formats.table import header_key
from inductdb.store.language.names import fold
from inductdb.store.progress import progress
from inductdb.store.studies.dealing import deal
from inductdb.store.studies.design import ADJUSTABLE, Design, Wording, keys_of
from inductdb.store.studies.running import owned_study
from inductdb.store.studies.shown import (
    ENDS,
    Row,
    check_graded,
    check_size,
    english_of,
    instructions,
    rows_of,
)


@progress("Creating the study")
def create_study(db: Database, source: str | Path | Mapping[str, Any]) -> Summary:
    """Store the study that `source` describes, which is a TOML file or a dictionary, and open it.

    A study of that name is replaced, and keeps its link. Once it has answers, only its size,
    timeout, completion code and redirect can change. Returns what was stored.
    """
    design = Design.read(source)
    with db.transaction():
        if before := catalogue.lock_name(db, "study", design.name):
            owned_study(db, design.name)
        old_sets = before.details["sets"] if before else []
        for name in sorted({name.partition("@")[0] for name in [*design.sets, *old_sets]}):
            db.lock(f"set {name}")  # No answer arrives meanwhile.
        answered = select(SESSIONS).filter_by(study=design.name)
        if before and db.row(answered.where(func.cardinality(SESSIONS.c.answered) > 0).limit(1)):
            _refuse_changes(design, before)
            entry = before
        else:
            entry = _store(db, design)
        adjusted = _adjust(db, design)
    counts = {"arms": len(design.arms), "stimuli": entry.details["stimuli"]}
    counts["trials for each person"] = entry.details["trials each"]
    notes = [f"It shows {listing(entry.details['sets'], 20)}.", *_cautions(db, design, entry)]
    return Summary(entry, adjusted or entry != before, counts, notes=notes)


def _cautions(db: Database, design: Design, study: Entry) -> Iterator[str]:
    for shown in study.details["sets"]:
        newest = catalogue.find(db, "set", shown.partition("@")[0])
        if newest.pinned_name != shown and newest.name in design.sets:
            yield (
                f"{newest.pinned_name} is newer, but a study that has answers keeps its stimuli. "
                f"Answers to rows that have changed do not count in {newest.name}. To show the "
                "new rows, close this study, and give the file another `name`."
            )
        cells = cells_of(db, newest.name)
        rated_in = set(raters(db, [newest])["cell"])
        if any(cells[id].factors.get("study") != design.name for id in rated_in):
            yield (
                f"{newest.name} has other answers too, and analyses pool them. "
                "`inductdb exclude` leaves some out, by id or by their factor `study`."
            )


def _refuse_changes(design: Design, stored: Entry) -> None:
    """A set that the file does not pin stays at the version that people have answered."""
    pinned = {name.partition("@")[0]: name for name in stored.details["sets"]}
    wanted = design.fixed() | {"sets": [pinned.get(name, name) for name in design.sets]}
    keys = [key for key in keys_of(Design) if wanted.get(key) != stored.details.get(key)]
    if keys:
        raise InputError(
            f"The study {design.name} has answers, so `{'`, `'.join(keys)}` cannot change. Give "
            f"the new study another `name`. These can change: {listing(ADJUSTABLE)}."
        )


def _store(db: Database, design: Design) -> Entry:
    try:
        sets = [catalogue.find(db, "set", name) for name in design.sets]
    except NotFoundError as error:
        raise NotFoundError(f"`sets` is not usable. {error}") from None
    check_size(sets)
    placed = [
        (entry, row) for entry in sets for row in rows_of(arguments_of(db, entry), design.graded)
    ]
    rows = [row for _, row in placed]
    for entry in sets:
        _check_set(db, entry, design, any(len(row.options) == 1 for e, row in placed if e is entry))
    check_graded(rows, "`graded`")
    _check_wording(design, rows)

    pairs = [f"{e.id} {row.position if design.whole_pairs else row.pair}" for e, row in placed]
    trials = min(design.trials or len(pairs), len(set(pairs)))
    if trials > limits.TRIALS:
        raise InputError(f"A person can get at most {limits.TRIALS:,} stimuli. Give `trials`.")
    arms, table = _arms(design, rows), _rows(db, design, placed)
    details = design.fixed() | {"sets": [entry.pinned_name for entry in sets]}
    details |= {"stimuli": len(rows), "trials each": trials}
    digest = catalogue.digest_of(details, list(table["shown"]))
    entry, new = catalogue.add(
        db, "study", design.name, digest, details, sources=[e.id for e in sets]
    )
    if new:
        _replace(db, design, entry, arms)
        copy_frame(db, STUDY_ROWS, table.rename_axis("number").reset_index())
        lists = deal(pairs, [f"{entry.id} {row.group}" for entry, row in placed], trials)
        arrays = {"rows": [f"{{{','.join(map(str, numbers))}}}" for numbers in lists]}
        table = pd.DataFrame(arrays).rename_axis("number").reset_index()
        copy_frame(db, STUDY_LISTS, table.assign(study=design.name))
    return entry


def _check_set(db: Database, entry: Entry, design: Design, is_rated: bool) -> None:
    if not catalogue.may_change(db, entry):
        raise InductDBError(
            f"Only its owner or an admin can collect answers for the set {entry.name}. Export its "
            "arguments, and import them under a name of your own."
        )
    cells = cells_of(db, entry.name)
    if design.name in levels_of(cells).get("study", pd.Series()).values:
        raise InputError(
            f"{entry.name} has answers from a study called {design.name}. Choose another `name`."
        )
    _check_spelling([*(cell.factors for cell in cells.values()), *_factors(design)])
    rated_in = raters(db, catalogue.versions(db, "set", entry.name))["cell"]
    if is_rated and scales_of(cells)["scale_low"][rated_in].hasnans:
        raise InputError(
            f"{entry.name}, in `sets`, has ratings without a scale, which could not be averaged "
            "with the study's. Import their files again with --scale, or use a set of its own."
        )


def _check_spelling(cells: list[dict[str, str]]) -> None:
    """Imports take `Left` and `left` for one level, and so a study must spell them alike."""
    first: dict[tuple[str, str], str] = {}
    for name, level in (pair for factors in cells for pair in factors.items()):
        for key, typed in (
            ((header_key(name), ""), name),
            ((header_key(name), fold(level)), level),
        ):
            if first.setdefault(key, typed) != typed:
                raise InputError(
                    f"Write {typed!r} as {first[key]!r}, in `name`, `arms` or their `factors`, "
                    "since the study or its set has that spelling already."
                )


def _factors(design: Design) -> list[dict[str, str]]:
    """The levels that each arm's answers get."""
    own = [{"arm": name} | arm.factors for name, arm in design.arms.items()] or [{}]
    return [{"study": design.name} | factors for factors in own]


def _check_wording(design: Design, rows: list[Row]) -> None:
    kinds = sorted({row.kind for row in rows})
    for prefix, wording in design.wordings().items():
        for key, given, among in (
            ("question", wording.question, kinds),
            ("ends", wording.ends, [kind for kind in kinds if kind in ENDS]),
        ):
            if "all" in given and len(among) > 1:
                keys = listing(f"`{key}.{kind}`" for kind in among)
                raise InputError(
                    f"The sets have several kinds of row. For `{prefix}{key}`, give {keys}."
                )
            if idle := [kind for kind in given if not among or kind not in ("all", *among)]:
                key = f"{key}.{idle[0]}".removesuffix(".all")
                raise InputError(f"The sets have no row that `{prefix}{key}` is for.")
        if wording.argument and not {"rating", "choice", "comparison"} & set(kinds):
            raise InputError(f"The sets have no row that `{prefix}argument` is for.")
        if wording.blank and all(row.options[0].property for row in rows):
            raise InputError(f"`{prefix}property` is for rows without one, and all have their own.")


def _wordings(design: Design) -> list[Wording]:
    return [arm.over(design) for arm in design.arms.values()] or [design]


def _arms(design: Design, rows: list[Row]) -> list[dict[str, Any]]:
    return [
        {"instructions": instructions(rows, wording), "factors": factors}
        for wording, factors in zip(_wordings(design), _factors(design), strict=True)
    ]


def _rows(db: Database, design: Design, placed: list[tuple[Entry, Row]]) -> pd.DataFrame:
    english, wordings = english_of(db, design.space), _wordings(design)
    blocks = list(dict.fromkeys(entry.id for entry, _ in placed))
    return pd.DataFrame(
        {
            "study": design.name,
            "entry_id": entry.id,
            "position": row.position,
            "options": 0 if len(row.options) == 1 else len(row.options),
            "shown": json.dumps(
                [row.shown(english, one) | {"block": blocks.index(entry.id)} for one in wordings]
            ),
        }
        for entry, row in placed
    )


def _replace(db: Database, design: Design, entry: Entry, arms: list[dict[str, Any]]) -> None:
    """Of a version that nobody answered, only the link and the state stay."""
    keys = db.row(select(STUDY_KEYS).filter_by(study=design.name))
    before = db.row(select(STUDIES).filter_by(name=design.name))
    delete_study(db, design.name)
    opening = {"title": design.title, "consent": design.consent, "askId": design.ask_id}
    study = {
        "name": design.name,
        "entry_id": entry.id,
        "sets": sorted(name.partition("@")[0] for name in design.sets),
        "opening": Jsonb(opening),
        "arms": Jsonb(arms),
        "checks": design.checks,
        "allowed_failures": design.allowed_failures,
        "scale_low": design.scale[0],
        "scale_high": design.scale[1],
        "state": before.state if before else "open",
        "timeout": timedelta(),
        "ending": Jsonb(before.ending if before else {}),
    }
    db.execute(insert(STUDIES).values(study))
    fresh = (design.name, secrets.token_hex(8), secrets.token_hex(8), secrets.token_bytes(32))
    db.execute(insert(STUDY_KEYS).values(tuple(keys or fresh)))


def _adjust(db: Database, design: Design) -> bool:
    """Set what may change at any time, and say whether it did."""
    before = db.row(select(*STUDIES.c["target", "timeout", "ending"]).filter_by(name=design.name))
    code = design.completion_code or design.redirect_code or before.ending.get("code")
    ending = {"code": code or secrets.token_hex(4).upper(), "redirect": design.redirect}
    target, timeout = design.participants, timedelta(minutes=design.timeout_minutes)
    change = update(STUDIES).filter_by(name=design.name)
    db.execute(change.values(target=target, timeout=timeout, ending=Jsonb(ending)))
    return bool(before != (target, timeout, ending))
