"""How many participants and arguments a study needs."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from inductdb.store.analysis.pilots import Study, piloted
from inductdb.store.analysis.results import Results
from inductdb.store.analysis.sample_size import power_of
from inductdb.store.analysis.statistics import Figures
from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue
from inductdb.store.errors import InputError

ARGUMENTS = (6, 10, 15, 20, 30, 40, 60, 100)
FEWEST_PEOPLE, MOST_PEOPLE = 8, 5_000
COLUMNS = "effect difference arguments trials participants power note".split()


def plan(
    db: Database,
    pilot: str | None = None,
    *,
    by: str | None = None,
    difference: float | None = None,
    participant_sd: float | None = None,
    slope_sd: float | None = None,
    argument_sd: float | None = None,
    noise_sd: float | None = None,
    between: bool = False,
    choices: bool = False,
    arguments: int | Sequence[int] = (),
    trials: int | None = None,
    participants: int | None = None,
    power: float = 0.8,
    alpha: float = 0.05,
) -> pd.DataFrame:
    """How many participants the test of people needs, to reach a `power` at level `alpha`.

    The study is like a `pilot` set, or has a stated `difference` and standard deviations: of
    people's means (`participant_sd`), their effects (`slope_sd`), arguments (`argument_sd`) and
    single answers (`noise_sd`). What is stated replaces the pilot's estimate. With `between`, a
    person sees one group only, and `choices` are between a high and a low argument. `by` plans
    the comparison of a pilot's two levels of that factor, or else of two arms.

    Returns a row for each `effect` and number of `arguments` in a group, with the `participants`
    in all, and their `power`. Each answers as large a share of the rows as in the pilot, or all, or
    `trials` of them. Give `participants` to have the power of that many.
    """
    counts = [int(n) for n in np.atleast_1d(arguments)]
    stated = {
        "difference": difference,
        "participant_sd": participant_sd,
        "slope_sd": slope_sd,
        "argument_sd": argument_sd,
        "noise_sd": noise_sd,
    }
    given = {name: value for name, value in stated.items() if value is not None}
    _check(given, counts, trials, participants, power, alpha)
    if pilot and choices:
        raise InputError("A pilot's own rows say whether they are choices. Leave --choices out.")
    if pilot:
        studies = list(piloted(Results(db, catalogue.find(db, "set", pilot)), by, between))
    else:
        arms = {"levels": 2, "levels_between": True} if by else {}
        studies = [Study.stated(given, between, choices).having(arms)]
    found = []
    for study in (study.having(given) for study in studies):
        for count in sorted(set(counts or [*ARGUMENTS, *study.piloted_arguments])):
            found.append(_row(study, count, trials, participants, power, alpha))
    table = pd.DataFrame(found, columns=COLUMNS)
    return table.astype({"participants": "Int64", "effect": "str", "note": "str"})


def _check(
    given: dict[str, float],
    arguments: list[int],
    trials: int | None,
    participants: int | None,
    power: float,
    alpha: float,
) -> None:
    for name, value in given.items():
        if not np.isfinite(value) or (name != "difference" and value < 0):
            raise InputError(f"--{name.replace('_', '-')} cannot be {value:g}.")
    if given.get("noise_sd") == 0:
        raise InputError("--noise-sd must be above 0.")
    if not 0 < alpha < power < 1:
        raise InputError("--alpha and --power are shares, such as 0.05 and 0.8.")
    fewest = {"arguments": (min(arguments, default=2), 2), "trials": (trials, 2)}
    for name, (count, least) in (fewest | {"participants": (participants, FEWEST_PEOPLE)}).items():
        if count is not None and count < least:
            raise InputError(f"--{name} must be at least {least}.")


def _row(
    study: Study,
    arguments: int,
    trials: int | None,
    participants: int | None,
    wanted: float,
    alpha: float,
) -> Figures:
    spread, rows = study.spread(), study.rows_for_one(arguments)
    trials = min(trials or max(2, round(study.seen * rows)), rows)
    sizes = np.arange(FEWEST_PEOPLE, MOST_PEOPLE + 1, spread.participant_groups, dtype=float)
    people = np.array([participants], float) if participants else sizes
    powers = power_of(study.difference, spread, arguments, trials, people, alpha)
    row = {"effect": study.effect, "difference": study.difference}
    row |= {"arguments": arguments, "trials": trials}
    if not participants and powers.max() < wanted:
        return row | {"power": powers.max(), "note": f"not reached by {MOST_PEOPLE:,} participants"}
    first = np.argmax(powers >= wanted)
    return row | {"participants": people[first], "power": powers[first]}
