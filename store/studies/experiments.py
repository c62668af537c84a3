"""A set as a jsPsych page, or as a survey that Qualtrics imports."""

import re
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from inductdb.store import limits
from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue
from inductdb.store.entities.sets import MARK_COLUMN, arguments_of, stimuli_mark
from inductdb.store.entities.spaces.kinds import open_space
from inductdb.store.entities.taxonomies import Taxonomy
from inductdb.store.entities.wording import wording_of
from inductdb.store.errors import InputError, listing
from inductdb.store.formats.writer import replacing
from inductdb.store.language.arguments import Placed
from inductdb.store.language.sentences import Wording
from inductdb.store.progress import progress

TEMPLATES = {".html": "jspsych.jinja", ".txt": "qualtrics.jinja"}
CHECKS = 2
INSTRUCTIONS = {
    "induction": (
        "You will read short arguments. Take the first sentence of each as a fact, and judge how "
        "far it supports the second. There are no right or wrong answers."
    ),
    "similarity": (
        "You will read statements that one thing is like another. Judge how apt each one is. "
        "There are no right or wrong answers."
    ),
}
# The question, and for a rating the two ends of its scale, by task and by whether it is a choice.
QUESTIONS = {
    ("induction", False): ("How likely is the conclusion?", "Very unlikely", "Very likely"),
    ("similarity", False): ("How alike are they?", "Not at all alike", "Very alike"),
    ("induction", True): ("Which argument is the strongest?",),
    ("similarity", True): ("Which statement is the most apt?",),
}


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
    space: str | None = None,
) -> int:
    """Write the set `name` to `out`: a jsPsych page (.html) or a Qualtrics file (.txt).

    `instructions` replace the first screen's text, and `space` gives the plurals. On the page each
    participant sees at most `trials` stimuli and `checks` attention checks, by default 2. It posts
    its data to the address `save_to`, or else has the participant save a file. A Qualtrics file
    can hold none of those three. Returns the number of stimuli.
    """
    if (template := TEMPLATES.get(Path(out).suffix.lower())) is None:
        raise InputError(f"End {str(out)!r} in .html for jsPsych, or in .txt for Qualtrics.")
    page_only = {"--trials": trials, "--checks": checks, "--save-to": save_to}
    if template == TEMPLATES[".txt"] and (given := [o for o, value in page_only.items() if value]):
        raise InputError(
            f"A Qualtrics file cannot hold {listing(given)}. Leave that out and set it up in "
            "Qualtrics, or export a .html page."
        )
    entry = catalogue.find(db, "set", name)
    if entry.details["arguments"] + entry.details["choices"] > limits.DESIGNED_ROWS:
        raise InputError(f"An experiment can have at most {limits.DESIGNED_ROWS:,} stimuli.")
    wording = wording_of(
        open_space(db, space) if space or catalogue.default_name(db, "space") else None,
        Taxonomy.open(db) if catalogue.default_name(db, "taxonomy") else None,
    )
    shown = arguments_of(db, entry)
    stimuli = _stimuli(shown, wording)
    odd = [s["id"] for s in stimuli if not re.fullmatch(r"[\w.-]+", s["id"])]
    if odd and template == TEMPLATES[".txt"]:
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
    checks = CHECKS if checks is None else checks
    study: dict[str, Any] = {
        "name": entry.name,
        "stimuli": stimuli,
        "trials": trials,
        "checks": checks,
    }
    study["mark"] = {MARK_COLUMN: stimuli_mark(shown)}
    study |= {"instructions": instructions or INSTRUCTIONS[stimuli[0]["task"]], "saveTo": save_to}
    with replacing(out) as draft:
        draft.write_text(environment.get_template(template).render(study=study), encoding="utf-8")
    return len(stimuli)


def _stimuli(shown: Placed, wording: Wording) -> list[dict[str, Any]]:
    """What the templates need of each row. A participant sees one row of each `pair`."""
    stimuli: dict[str, dict[str, Any]] = {}
    for row, argument in zip(shown.places.itertuples(), shown.arguments, strict=True):
        task = "similarity" if argument.similarity else "induction"
        question, *ends = QUESTIONS[task, row.option > 0]
        pair = f"row {row.position}" if pd.isna(row.pair) else f"pair {row.effect} {row.pair}"
        new = {"id": row.id, "task": task, "pair": pair, "question": question, "ends": ends}
        stimuli.setdefault(row.id, new | {"options": []})["options"].append(
            wording.argument(argument)
        )
    return list(stimuli.values())


def _inert(text: str) -> Markup:
    """Qualtrics reads HTML, [[tags]] and ${piped text}."""
    return Markup(str(escape(text)).replace("[", "&#91;").replace("$", "&#36;"))
