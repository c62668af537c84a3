"""A set as a page that needs no server, or as a survey that Qualtrics imports."""

import re
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue
from inductdb.store.entities.cells import check_scale
from inductdb.store.entities.sets import MARK_COLUMN, arguments_of, stimuli_mark
from inductdb.store.errors import InputError, listing
from inductdb.store.formats.numbers import SHORT_SCALE
from inductdb.store.formats.writer import replacing
from inductdb.store.progress import progress
from inductdb.store.studies import shown
from inductdb.store.studies.design import Wording
from inductdb.store.studies.page import render_page

CHECKS, SCALE = 2, (0, 100)


@progress("Writing the experiment")
def export_experiment(
    db: Database,
    name: str,
    out: str | Path,
    *,
    trials: int | None = None,
    checks: int | None = None,
    instructions: str | None = None,
    save_to: str | None = None,
    completion_code: str | None = None,
    space: str | None = None,
    graded: tuple[int, int] | None = None,
) -> int:
    """Write the set `name` to `out`: a page (.html) or a Qualtrics file (.txt).

    `instructions` replace the first screen's text, and `space` gives the plurals. On the page each
    participant sees at most `trials` stimuli and `checks` attention checks, by default 2. It posts
    its data to the address `save_to`, or else has the participant save a file, and then shows any
    `completion_code`. A Qualtrics file can hold none of those four. `graded` gives the ends of a
    scale on which to compare two options, in place of a choice. Returns the number of stimuli.
    """
    if (suffix := Path(out).suffix.lower()) not in (".html", ".txt"):
        raise InputError(f"End {str(out)!r} in .html for a page, or in .txt for Qualtrics.")
    page_only = {"--trials": trials, "--checks": checks, "--save-to": save_to}
    page_only["--completion-code"] = completion_code
    if suffix == ".txt" and (given := [option for option, value in page_only.items() if value]):
        raise InputError(
            f"A Qualtrics file cannot hold {listing(given)}. Leave that out and set it up in "
            "Qualtrics, or export a .html page."
        )
    entry = catalogue.find(db, "set", name)
    shown.check_size([entry])
    placed, english = arguments_of(db, entry), shown.english_of(db, space)
    check_scale(graded, "--graded")
    if graded and suffix == ".txt" and (graded[0] != 1 or graded[1] > SHORT_SCALE):
        raise InputError(f"In Qualtrics, --graded runs from 1 to at most {SHORT_SCALE}.")
    rows = shown.rows_of(placed, graded)
    shown.check_graded(rows, "--graded")
    study: dict[str, Any] = {
        "name": entry.name,
        "mark": {MARK_COLUMN: stimuli_mark(placed)},
        "instructions": instructions or shown.instructions(rows, Wording()),
        "rows": [
            row.shown(english, Wording())
            | {"id": row.id, "number": n, "pair": row.pair, "block": 0}
            for n, row in enumerate(rows)
        ],
    }
    if suffix == ".txt":
        text = _survey(study)
    else:
        study |= {"trials": trials, "checks": CHECKS if checks is None else checks, "scale": SCALE}
        study |= {"title": "Study", "saveTo": save_to, "code": completion_code}
        text = render_page("exported", study | {"digest": catalogue.digest_of(study)[:16]})
    with replacing(out) as draft:
        draft.write_text(text, encoding="utf-8")
    return len(rows)


def _survey(study: dict[str, Any]) -> str:
    if odd := [row["id"] for row in study["rows"] if not re.fullmatch(r"[\w.-]+", row["id"])]:
        raise InputError(
            f"Qualtrics cannot take the id {odd[0]!r}. Use letters, digits, . _ and -."
        )
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["inert"] = _inert
    return environment.get_template("qualtrics.jinja").render(study=study)


def _inert(text: str) -> Markup:
    """Qualtrics reads HTML, [[tags]] and ${piped text}."""
    return Markup(str(escape(text)).replace("[", "&#91;").replace("$", "&#36;"))
