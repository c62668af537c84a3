"""Whether people show an effect, with both participants and arguments as random.

A table of answers here has `participant`, `argument`, `pair`, `high` and `value`, and to compare
the levels of a factor, `level`. Choices between a high and a low argument have a column
`one_sided`. Their `high` is true, and `value` is the share of the answer that went to the high one.
"""

import numpy as np
import pandas as pd
from scipy.linalg import helmert

from inductdb.store import limits
from inductdb.store.analysis.mixed import Fit, clustered, mixed_model
from inductdb.store.analysis.reml import Term, work
from inductdb.store.analysis.statistics import Figures, varies
from inductdb.store.arrays import Floats, Indices

NO_NOISE = 1e-7
"""As a share of the answers' variance."""


class Untestable(Exception):
    """The message says why, as a note."""


class Design:
    """The mixed model for some answers. Its fixed effects are each level's middle and effect."""

    def __init__(self, answers: pd.DataFrame) -> None:
        self.distinct = answers[["argument", "participant"]].nunique()
        self.two_groups, self.notes = "one_sided" not in answers, list[str]()
        self.answers = answers = _without_copies(answers.assign(level=answers.get("level", 0)))
        self.y = answers["value"].to_numpy(float)
        self.sides = np.column_stack([np.ones(len(answers)), answers["high"] - 0.5])
        if not self.two_groups:  # Each answer is then a difference by itself.
            self.y, self.sides = 2 * self.y - 1, self.sides[:, :1]
        self.level, self.levels = answers["level"].factorize(sort=True, use_na_sentinel=False)
        self.x = Term(self.level, self.sides).matrix().toarray()
        self.effects = np.eye(self.x.shape[1])[self.sides.shape[1] - 1 :: self.sides.shape[1]]
        """For each level, the contrast that is its effect."""

    def fit(self) -> Fit:
        cells = self.answers.groupby([self.level, "high"]).ngroups
        if cells < self.x.shape[1] or self.answers["high"].sum() == 0:
            raise Untestable("it needs answers in both groups")
        if len(self.y) <= cells or not varies(self.y):
            raise Untestable("the answers are too few, or all the same")
        terms = self._terms()
        if work(list(terms.values())) <= limits.MIXED_MODEL_WORK:
            fit = mixed_model(self.y, self.x, terms)
            if fit.variances["residual"].item() < NO_NOISE * self.y.var():
                raise Untestable("the answers have no noise to test against")
            return fit
        self.notes.append("too large for a mixed model: errors are clustered both ways")
        crossed = (Term(self._codes(name), self.sides[:, :1]) for name in ("participant", "pair"))
        return clustered(self.y, self.x, *crossed)

    def _terms(self) -> dict[str, Term]:
        """Each random effect that these answers can tell from the others."""
        terms: dict[str, Term] = {}
        taken = [np.arange(len(self.y))]
        for name in ("participant", "argument", "pair"):
            for label, level in {name: [name], f"{name} by level": [name, "level"]}.items():
                codes = self._codes(*level)
                if any(np.array_equal(codes, other) for other in taken):
                    continue
                taken.append(codes)
                columns = self.sides if name == "participant" else self.sides[:, :1]
                if term := self._term(codes, columns):
                    terms[label] = term
                elif label == name != "pair" and self.distinct[name] == codes.max() + 1:
                    self.notes.append(f"too few {name}s: it holds for these {name}s alone")
        return terms

    def _term(self, codes: Indices, columns: Floats) -> Term | None:
        count, in_groups = codes.max() + 1, len(np.unique(2 * codes + self.answers["high"]))
        # A slope needs people who are in both groups, and more than one answer in a group.
        if not count < in_groups < len(codes):
            columns = columns[:, :1]
        # With one level for each fixed effect, nothing is left to vary.
        term = Term(codes, columns)
        sums = term.matrix().T @ self.x
        sizes = (term.matrix() ** 2).sum(axis=0)
        explained = np.sum(sums @ np.linalg.inv(self.x.T @ self.x) * sums, axis=1)
        return None if np.allclose(explained, sizes) else term

    def _codes(self, *names: str) -> Indices:
        """Numbered in order of appearance, so that equal groupings have equal numbers."""
        codes = pd.factorize(self.answers[names[0]])[0]
        if "level" in names:
            codes = pd.factorize(codes * len(self.levels) + self.level)[0]
        return np.asarray(codes)

    def counts(self) -> Figures:
        return {"n": self.distinct["argument"], "participants": self.distinct["participant"]}

    def total_sd(self, fit: Fit) -> float:
        """Of one answer, by any participant to any argument of a group."""
        parts = (cov.diagonal() @ [1, 0.25][: len(cov)] for cov in fit.variances.values())
        return float(np.sqrt(sum(parts)))


def _without_copies(answers: pd.DataFrame) -> pd.DataFrame:
    """If each person gave one answer throughout a group, it counts once. So does an argument's."""
    for unit, others in (("participant", ["argument", "pair"]), ("argument", ["participant"])):
        cell = [unit, "level", "high"]
        once = answers.drop_duplicates(cell)
        if 2 * len(once) <= len(answers) and len(once) == len(
            answers.drop_duplicates([*cell, "value"])
        ):
            return once.assign(**dict.fromkeys(others, 0))
    return answers


def effect_in_people(answers: pd.DataFrame) -> Figures:
    """The groups' means, their difference with its test, and that in standard deviations."""
    design = Design(answers)
    try:
        fit = design.fit()
    except Untestable as reason:
        means = answers.groupby("high")["value"].mean()
        high, low = means.get(True, np.nan), means.get(False, np.nan)
        low = low if design.two_groups else 1 - high
        sizes = design.counts() | {"high": high, "low": low, "difference": high - low}
        if design.two_groups or abs(high - low) < 1 or len(answers) < 2:
            return sizes | {"note": str(reason)}
        fewest = min(design.counts().values())
        return sizes | {"p": 0.5 ** (fewest - 1), "note": "all chose alike, so p is a sign test's"}
    test = fit.t_test(design.effects[0])
    middle, half = fit.fixed[0] if design.two_groups else 0.5, test["difference"] / 2
    sizes = {"high": middle + half, "low": middle - half, "d": 2 * half / design.total_sd(fit)}
    return design.counts() | test | sizes | {"note": "; ".join(design.notes)}


def levels_differ(answers: pd.DataFrame) -> Figures:
    """Whether the effect differs by `level`. Of two, it gives the first less the second."""
    design = Design(answers)
    try:
        fit = design.fit()
    except Untestable as reason:
        return design.counts() | {"note": f"{reason}, in each level"}
    if len(design.levels) == 2:
        test = fit.t_test(design.effects[0] - design.effects[1])
        test["d"] = test["difference"] / design.total_sd(fit)
    else:
        test = fit.f_test(helmert(len(design.levels)) @ design.effects)
    return design.counts() | test | {"note": "; ".join(design.notes)}
