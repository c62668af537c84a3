"""What planning must know of a study: stated, or estimated from a pilot."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from inductdb.store.analysis.contrasts import contrasts, has_groups
from inductdb.store.analysis.levels import in_order
from inductdb.store.analysis.mixed import Fit
from inductdb.store.analysis.people import Design, Untestable
from inductdb.store.analysis.results import Results
from inductdb.store.analysis.sample_size import Spread
from inductdb.store.errors import InputError, unknown
from inductdb.store.progress import log


@dataclass(frozen=True)
class Study:
    """When levels are compared, the standard deviations are of what differs between them."""

    difference: float
    participant_sd: float
    slope_sd: float
    argument_sd: float
    noise_sd: float
    between: bool = False
    """Whether a person sees only the high or only the low group."""
    choices: bool = False
    """Whether each answer is itself a difference, from -1 to 1."""
    levels: int = 1
    levels_between: bool = False
    effect: str | None = None
    piloted_arguments: tuple[int, ...] = ()
    seen: float = 1
    """The share that a person answers, of the rows that the design would let them."""

    @classmethod
    def stated(cls, given: dict[str, float], between: bool, choices: bool) -> Study:
        if between and choices:
            raise InputError("A choice shows both groups, so it cannot be --between.")
        needed = ["difference", "participant_sd" if between or choices else "slope_sd"]
        needed += ["argument_sd"] if choices else ["argument_sd", "noise_sd"]
        if lacking := [f"--{name.replace('_', '-')}" for name in needed if name not in given]:
            raise InputError(f"Name a pilot set, or else state {', '.join(lacking)}.")
        # Answers of -1 and 1 have this much variance left.
        rest = 1 - sum(given[name] ** 2 for name in needed)
        if choices and rest <= 0:
            raise InputError("Choices run from -1 to 1, so these figures are too large for them.")
        return cls(0, 0, 0, 0, np.sqrt(max(rest, 0)), between, choices).having(given)

    def having(self, figures: dict[str, Any]) -> Study:
        return replace(self, **figures)

    def rows_for_one(self, arguments: float) -> int:
        """How many rows a person answers who sees all that they may."""
        groups = 1 if self.between or self.choices else 2
        return round(arguments * groups * (1 if self.levels_between else self.levels))

    def spread(self) -> Spread:
        groups = 1 if self.choices else 2
        arms = self.levels if self.levels_between else 1
        if self.choices:
            person = self.participant_sd**2
        else:
            person = self.slope_sd**2 + 4 * self.participant_sd**2 * self.between
        return Spread(
            argument=self.levels * groups * self.argument_sd**2,
            participant=self.levels * arms * person,
            answer=(self.levels * groups * self.noise_sd) ** 2,
            argument_groups=groups,
            participant_groups=arms * (1 + self.between),
        )


def piloted(results: Results, by: str | None, between: bool) -> Iterator[Study]:
    """A study for each effect. Its design is the pilot's, unless it is to be `between`."""
    name = results.entry.name
    if not (has_groups(results) or results.entry.details["choices"]) or results.responses.empty:
        raise InputError(f"A pilot needs responses, to choices or to high and low groups: {name}.")
    if by and not results.factor(by):
        raise unknown(f"factor of {name} called", by, results.levels)
    for contrast in contrasts(results):
        answers = contrast.answers(results.responses)
        if by:
            answers = _in_two_levels(answers, results.levels[results.factor(by)])
        try:
            study = _estimated(answers, contrast.name)
        except Untestable as reason:
            raise InputError(f"{contrast.name} cannot serve as a pilot: {reason}.") from None
        yield replace(study, between=study.between or (between and not study.choices))


def _in_two_levels(answers: pd.DataFrame, levels: pd.Series) -> pd.DataFrame:
    answers = answers.assign(level=answers["cell"].map(levels)).dropna(subset="level")
    if len(names := in_order(answers["level"].unique())) != 2:
        raise InputError(f"Planning compares 2 levels, and {levels.name} has {len(names)}.")
    return answers.assign(level=answers["level"].map(names.index))


def _estimated(answers: pd.DataFrame, effect: str) -> Study:
    if answers["participant"].nunique() < 3:
        raise Untestable("it needs at least 3 participants")
    design = Design(answers)
    fit, compares = design.fit(), len(design.levels) == 2
    if design.notes:
        raise Untestable(design.notes[0].partition(":")[0])
    test = fit.t_test(design.effects[0] - design.effects[1] if compares else design.effects[0])
    cells = ["high", "level"] if compares else ["high"]
    each = answers.groupby("participant")[cells].nunique()
    between = design.two_groups and bool((each["high"] == 1).mean() > 0.5)
    levels_between = compares and bool((each["level"] == 1).mean() > 0.5)
    # What is the same in both levels drops out of their difference.
    person = _sds(fit, "participant by level" if compares and not levels_between else "participant")
    shared = compares and answers.groupby("argument")["level"].nunique().max() > 1
    argument = _sds(fit, "argument by level" if shared else "argument")[0]
    study = Study(
        difference=test["difference"],
        participant_sd=person[0],
        slope_sd=person[1],
        argument_sd=argument,
        noise_sd=_sds(fit, "residual")[0],
        between=between,
        choices=not design.two_groups,
        levels=len(design.levels),
        levels_between=levels_between,
        effect=effect,
        piloted_arguments=(max(2, answers.groupby("high")["argument"].nunique().min()),),
    )
    answered = answers.drop_duplicates(list(answers.filter(["participant", "argument", "level"])))
    offered = study.rows_for_one(answered.groupby(cells)["argument"].nunique().mean())
    study = replace(study, seen=min(1, answered.groupby("participant").size().median() / offered))
    log.info(
        "%s in the pilot: difference %.3g, 95%% CI [%.3g, %.3g]. SDs: participant %.3g, "
        "slope %.3g, argument %.3g, noise %.3g.",
        *(effect, study.difference, test["ci_low"], test["ci_high"]),
        *(*person, argument, study.noise_sd),
    )
    return study


def _sds(fit: Fit, term: str) -> list[float]:
    """Of a term's intercept and slope. One that the model lacks, or shrinks away, is 0."""
    variances = fit.variances.get(term, np.zeros((0, 0))).diagonal()
    real = variances > 1e-8 * fit.variances["residual"].item()
    return [*np.sqrt(variances * real), 0.0, 0.0][:2]
