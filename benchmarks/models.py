"""The other neural models and the accumulators, against the plain way to run each."""

from functools import partial

import numpy as np
import torch
import transformers
from scipy.stats import spearmanr

from benchmarks.baselines import plain_accumulators
from benchmarks.harness import row, scratch_store, timed
from inductdb import store, workers
from inductdb.store.datasets.starter import import_starter
from inductdb.store.language.sentences import Wording, sentence
from inductdb.workers.backends.neural.selfcheck import choose
from inductdb.workers.modelling.accumulators import compete

NLI, LLM = "FacebookAI/roberta-large-mnli", "HuggingFaceTB/SmolLM2-135M-Instruct"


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

        def warm(spec: str) -> float:
            workers.judge(db, "espresso -> tea", spec)
            return timed(lambda: workers.score(db, "s", spec))

        ours, pipeline = warm(f"nli:model={NLI}"), transformers.pipeline("text-classification", NLI)
        stock = min(timed(lambda b=b: pipeline(pairs, batch_size=b)) for b in (8, 32, 128))
        row("nli, 400 arguments: pipeline, ours, ratio", stock, ours, stock / ours)

        fast = store.table(db, "predictions", "s", models=["nli"])["score"]
        exact = [
            next(label["score"] for label in labels if label["label"] == "ENTAILMENT")
            for labels in pipeline(pairs, batch_size=32, top_k=None)
        ]
        row("nli: rank correlation with the pipeline's fp32", spearmanr(fast, exact).statistic)

        ours = warm(f"llm:model={LLM}")
        chats = [
            [{"role": "user", "content": p}] for p in db.column("SELECT prompt FROM replies")[1:]
        ]
        # Where the hardware lacks bf16, the baseline would take many minutes in it.
        for dtype in dict.fromkeys([torch.float32, choose().dtype]):
            generate = transformers.pipeline("text-generation", LLM, dtype=dtype)
            generate.tokenizer.padding_side = "left"
            runs = (partial(generate, chats, batch_size=b, max_new_tokens=1) for b in (8, 32, 128))
            stock = min(map(timed, runs))
            row(f"llm, 400 arguments: generate in {dtype}, ours, ratio", stock, ours, stock / ours)
