"""`nli` and the accumulators, against the plain way to run each."""

import numpy as np
import transformers
from scipy.stats import spearmanr

from benchmarks.baselines import plain_accumulators
from benchmarks.harness import row, scratch_store, timed
from inductdb import store, workers
from inductdb.store.datasets.starter import import_starter
from inductdb.store.language.sentences import Wording, sentence
from inductdb.workers.modelling.accumulators import compete

NLI = "FacebookAI/roberta-large-mnli"


def main() -> None:
    logits = np.random.default_rng(0).normal(0, 2, (76, 3, 3))
    plain, ours = (
        timed(lambda: list(map(plain_accumulators, logits))),
        timed(lambda: compete(logits), 3),
    )
    row("38 three-way sets: plain loop, ours, ratio", plain, ours, plain / ours)
    with scratch_store() as (db, _):
        import_starter(db)
        store.generate(db, "monotonicity-specific", "s", n=400)
        rows = db.rows("SELECT premise_list, conclusion FROM stimuli WHERE stimulus_set = 's'")
        claim = Wording().claim
        pairs = [
            {"text": sentence(claim(p, "")), "text_pair": sentence(claim([c], ""))} for p, c in rows
        ]

        workers.judge(db, "espresso -> tea", spec := f"nli:model={NLI}")  # It loads the model.
        ours = timed(lambda: workers.score(db, "s", spec))
        pipeline = transformers.pipeline("text-classification", NLI)
        stock = min(timed(lambda b=b: pipeline(pairs, batch_size=b)) for b in (8, 32, 128))
        row("nli, 400 arguments: pipeline, ours, ratio", stock, ours, stock / ours)

        fast = store.table(db, "predictions", "s", models=["nli"])["score"]
        exact = [
            next(label["score"] for label in labels if label["label"] == "ENTAILMENT")
            for labels in pipeline(pairs, batch_size=32, top_k=None)
        ]
        row("nli: rank correlation with the pipeline's fp32", spearmanr(fast, exact).statistic)
