"""The kinds of file that can be uploaded, with the options that their forms have."""

import re
from dataclasses import dataclass
from typing import Any

from inductdb.store.errors import InputError
from inductdb.web.lab.asking import Ask


@dataclass(frozen=True)
class Field:
    name: str
    """The importer's parameter."""
    option: str
    label: str
    form: str = "text"
    """Or `list`, `number` or `ends`, which are two numbers."""

    def words(self, ask: Ask) -> list[str]:
        text = ask.text(self.name)
        pattern = {"list": ",", "ends": r"\s+to\s+|[\s,]+|(?<=\d)[-\u2013]"}.get(self.form)
        words = re.split(pattern, text) if pattern else [text]
        return [word.strip() for word in words if word.strip()]

    def value(self, ask: Ask) -> Any:
        words = self.words(ask)
        if self.form in ("text", "list"):
            return words if self.form == "list" else words[0]
        try:
            if self.form == "number":
                return float(words[0])
            low, high = map(float, words)
        except ValueError:
            raise InputError(f"{self.label}: cannot read {ask.text(self.name)!r}.") from None
        return low, high

    def typed(self, ask: Ask) -> list[str]:
        """As the command takes it."""
        if self.form == "list":
            return [part for word in self.words(ask) for part in (self.option, word)]
        return [self.option, *self.words(ask)]


@dataclass(frozen=True)
class Layout:
    label: str
    columns: str
    fields: list[Field]
    """The first says where it goes."""


NAME, SET = Field("name", "--name", "Name"), Field("stimulus_set", "--set", "The set")
SHEET = Field("sheet", "--sheet", "Worksheet, if there are several")
GRADED = Field("graded", "--graded", "Ends of a scale from option 1 to option 2", "ends")
OF_ARGUMENTS = [
    Field("premises", "--premises", "Columns of premises, with commas between", "list"),
    Field("conclusion", "--conclusion", "Column of conclusions"),
    Field("rating", "--rating", "Column of people's mean ratings"),
    Field("task", "--task", "The task: induction or similarity"),
]
OF_RESPONSES = [
    Field("participant", "--participant", "Column of participants' ids"),
    Field("stimulus", "--stimulus", "Column of the stimuli's ids"),
    Field("value", "--value", "Column of answers"),
    Field("factors", "--factor", "Columns to keep as factors, with commas between", "list"),
    Field("scale", "--scale", "Ends of the rating scale, as in 1 to 7", "ends"),
    Field("missing", "--missing", "Codes for no answer, beside -99", "list"),
    Field("options", "--options", "A choice's codes or a scale's labels in order, as in f,j"),
    Field("where", "--where", "Only some rows, as in phase=test", "list"),
    Field("exclude", "--exclude", "Column that is true for excluded rows"),
    Field("within", "--within", "Factors of which one person has several levels", "list"),
    Field("between", "--between", "Factors whose levels have different people", "list"),
]
LAYOUTS = {
    "arguments": Layout(
        "Arguments, with or without mean ratings",
        "The columns premises and conclusion, and if you like id, property, rating and group. "
        "Put a comma or a semicolon between premises.",
        [NAME, *OF_ARGUMENTS, GRADED, SHEET],
    ),
    "responses": Layout(
        "Participants' responses to a set",
        "The columns participant, id and value, or what Qualtrics, jsPsych, PsychoPy or Gorilla "
        "saved. It can be several files.",
        [SET, *OF_RESPONSES, GRADED, SHEET],
    ),
    "norms": Layout(
        "Feature norms",
        "The item and then a column for each feature, or the columns item, feature and value.",
        [NAME, Field("scale", "--scale", 'The value for "surely true"', "number"), SHEET],
    ),
    "categories": Layout(
        "Categories", "The columns item and category, and if you like typicality.", [NAME, SHEET]
    ),
    "similarities": Layout(
        "Similarity ratings",
        "The columns item 1, item 2 and value, or a square matrix.",
        [NAME, SHEET],
    ),
    "predictions": Layout(
        "Your own model's predictions for a set",
        "The column id, and then a column for each model.",
        [SET, SHEET],
    ),
}
