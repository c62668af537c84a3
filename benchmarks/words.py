"""Any word: stored vectors from a completion and from a verifier, and training on large norms."""

import re

import numpy as np
import pandas as pd

from benchmarks.harness import row, run, scratch_store, timed
from inductdb import store, workers
from inductdb.workers.backends.neural import pretrained
from inductdb.workers.operations.train import PUBLIC_NORMS
from inductdb.workers.training.verifier import MINILM

WORDS, VERIFIED_WORDS, LARGE = 1_000, 20, (20_000, 1_000)


def main() -> None:
    tokenizer = pretrained.load_tokenizer(MINILM)
    vocabulary = sorted(word for word in tokenizer.get_vocab() if re.fullmatch("[a-z]{3,}", word))
    words = list(np.random.default_rng(0).permutation(vocabulary))
    with scratch_store() as (db, folder):
        commands = [
            ("import", "dataset", *PUBLIC_NORMS.split()),
            ("train", "completion"),
            ("judge", "espresso, cola -> green tea", "--property", "keeps people awake"),
        ]
        for command in commands:
            row(" ".join(command[:2]), *run(*command))

        # Speed does not depend on the weights, so `small` is left untrained.
        for part in (pretrained.with_new_head(MINILM, 0), tokenizer):
            part.save_pretrained(folder / "small")
        options = {"encoder": str(folder / "small"), "features": ["cslb", "leuven"], "epochs": 0}
        workers.train_verifier(db, "small", **options)
        each = {}
        for space, count in (("small", VERIFIED_WORDS), ("completion", WORDS)):
            workers.judge(db, "robin -> crow", spec := f"overlap:space={space}")  # Loads it.
            table = pd.DataFrame({"premises": words[:count], "conclusion": "crow"})
            store.import_arguments(db, table, space)
            each[space] = timed(lambda s=space, spec=spec: workers.score(db, s, spec)) / count
            row(f"{space}: seconds for {WORDS:,} words", each[space] * WORDS)
        row("the completion's lead", each["small"] / each["completion"])

        items = [f"{words[n]} {words[-n]}" if n % 2 else words[n // 2] for n in range(LARGE[0])]
        values = np.random.default_rng(0).random(LARGE) < 0.02
        norms = pd.DataFrame(values.astype(int), items).add_prefix("has feature ")
        store.import_norms(db, norms.rename_axis("item"), "large")
        command = ("train", "completion", "--name", "big", "--norms", "large")
        row(f"train on {LARGE[0]:,} items by {LARGE[1]:,} features", *run(*command))
