"""A local `llm` against a `generate` loop: time, agreement, and memory while it loads."""

import json
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import torch
import transformers
from scipy.stats import spearmanr

from benchmarks.harness import row, scratch_store, timed
from inductdb import store, workers
from inductdb.store.datasets.starter import import_starter
from inductdb.store.language.prompts import TEMPLATES
from inductdb.workers.backends.neural.selfcheck import choose
from inductdb.workers.backends.neural.trees import Tree

LLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUESTION = TEMPLATES["yes-no"][0]
INSTRUCTIONS = (
    "You will read facts about everyday things, and then a question about another thing. The "
    "facts are true. You may not know the property that they mention, so go by what you know of "
    "the things themselves: how alike they are, and how typical each is of its kind. There are no "
    "right or wrong answers. Take each question by itself, and give your first impression.\n"
)
LOADING = f"""
import resource, torch, transformers
from inductdb.workers.backends.neural.continuations import LanguageModel
transformers.LlamaForCausalLM
before = resource.getrusage(0).ru_maxrss
LanguageModel.load({LLM!r}, torch.device("cpu"))
print((resource.getrusage(0).ru_maxrss - before) * 1024)
"""


def main() -> None:
    # A child starts out with its parent's peak, so a small process in between starts it.
    between = "import subprocess, sys; subprocess.run([sys.executable, '-c', sys.argv[1]])"
    peak = float(subprocess.check_output([sys.executable, "-c", between, LOADING]))
    size = Path(transformers.utils.cached_file(LLM, "model.safetensors")).stat().st_size
    row("MB while loading, MB of weights, ratio", peak / 1e6, size / 1e6, peak / size)
    _compare("The built-in prompt", QUESTION, 400)
    _compare("With instructions before it", INSTRUCTIONS + QUESTION, 100)


def _compare(name: str, template: str, count: int) -> None:
    with scratch_store() as (db, folder):
        import_starter(db)
        store.generate(db, "monotonicity-specific", "s", n=count)
        (folder / "prompt.txt").write_text(template)
        store.import_prompt(db, folder / "prompt.txt", "own")
        workers.judge(db, "espresso -> tea", spec := f"llm:model={LLM},prompt=own")
        ours = timed(lambda: workers.score(db, "s", spec))
        replies = dict(db.rows("SELECT prompt, reply FROM replies WHERE prompt !~ 'espresso'"))
    chats = [[{"role": "user", "content": prompt}] for prompt in replies]
    # Where the hardware lacks bf16, the baseline would take many minutes in it.
    for dtype in dict.fromkeys([choose().dtype, torch.float32]):
        generate = transformers.pipeline("text-generation", LLM, dtype=dtype)
        generate.tokenizer.padding_side = "left"
        runs = (partial(generate, chats, batch_size=b, max_new_tokens=1) for b in (8, 32, 128))
        stock = min(map(timed, runs))
        row(
            f"{name}, {count} arguments: generate in {dtype}, ours, ratio",
            stock,
            ours,
            stock / ours,
        )

    texts = generate.tokenizer.apply_chat_template(chats, add_generation_prompt=True)["input_ids"]
    distinct = len(Tree(map(tuple, texts), torch.device("cpu")).tokens)
    row("The limit: all tokens over those that are not shared", sum(map(len, texts)) / distinct)
    found = [m["yes"] / (m["yes"] + m["no"]) for m in map(json.loads, replies.values())][::20]
    plain = [_plain_score(generate.model, generate.tokenizer, ids) for ids in texts[::20]]
    agreement = spearmanr(found, plain).statistic, float(np.abs(np.subtract(found, plain)).max())
    row("Against plain fp32: rank correlation, largest difference", *agreement)


@torch.inference_mode()
def _plain_score(model: torch.nn.Module, tokenizer: object, context: list[int]) -> float:
    masses = []
    for word in ("yes", "no"):
        spellings = [space + w for space in ("", " ") for w in (word, word.title(), word.upper())]
        masses.append(0.0)
        for ending in tokenizer(spellings)["input_ids"]:
            ids = torch.tensor([context + ending[:-1]], device=model.device)
            steps = model(ids, logits_to_keep=len(ending)).logits[0].softmax(1)
            masses[-1] += steps[range(len(ending)), ending].prod().item()
    return masses[0] / sum(masses)
