"""The test of people: how often it rejects, beside R's lmerTest if that is installed.

| Design | Answers | Arguments a group | Each sees | No effect | Power | lmerTest's |
"""

import shutil
import subprocess
import tempfile
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import row
from inductdb.store.analysis.people import effect_in_people
from tests.simulated import study

STUDIES, COMPARED, PEOPLE = 2000, 300, 40
LMER = """
suppressMessages(library(lmerTest))
answers <- read.csv(commandArgs(TRUE)[1]); answers$g <- (answers$high == "True") - 0.5
formula <- as.formula(paste("value ~ g + (1 | argument) +", commandArgs(TRUE)[2]))
for (one in split(answers, answers$study)) {
    seconds <- system.time(fit <- suppressMessages(summary(lmer(formula, one))))[["elapsed"]]
    cat(coef(fit)["g", "Pr(>|t|)"], seconds, "\\n")
}
"""


def lmer_test(studies: list[pd.DataFrame], between: bool) -> np.ndarray:
    """For each study its p, and the seconds that R took for it."""
    if not shutil.which("Rscript"):
        return np.full((len(studies), 2), np.nan)
    with tempfile.TemporaryDirectory() as folder:
        answers, script = Path(folder, "answers.csv"), Path(folder, "test.R")
        pd.concat(dict(enumerate(studies)), names=["study", "row"]).to_csv(answers)
        script.write_text(LMER)
        random = "(1 | participant)" if between else "(1 + g | participant)"
        done = subprocess.run(["Rscript", script, answers, random], capture_output=True, check=True)
    return np.loadtxt(done.stdout.decode().splitlines(), ndmin=2)


def rejected(studies: Any) -> str:
    return f"{np.mean([effect_in_people(answers)['p'] < 0.05 for answers in studies]):.1%}"


def main() -> None:
    for between, choices, arguments, seen in product(
        [False, True], [False, True], [6, 40], [1, 0.4]
    ):
        design: dict[str, Any] = {"between": between, "choices": choices, "seen": seen}
        effect = {6: 0.9, 40: 0.4}[arguments] + 0.25 * between
        nulls = (study(seed, PEOPLE, arguments, **design) for seed in range(STUDIES))
        real = [
            study(STUDIES + seed, PEOPLE, arguments, effect, **design) for seed in range(COMPARED)
        ]
        theirs = np.mean(lmer_test(real, between)[:, 0] < 0.05)
        names = "between" if between else "within", "choices" if choices else "ratings"
        row(*names, arguments, f"{seen:.0%}", rejected(nulls), rejected(real), f"{theirs:.1%}")
