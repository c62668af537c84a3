"""Local language models, against plain `transformers`. Like the engine's, these need no store."""

from copy import deepcopy

import pytest
import torch
from pytest import approx

from inductdb.store import InductDBError
from inductdb.workers.backends.neural import memory
from inductdb.workers.backends.neural.continuations import LanguageModel

from .helpers import tiny_language_model

DEVICES = ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]
WORDS = ["robins", "geese", "polar bears"]
PROMPTS = [f"Given {a}, and {b}{c}" for a in WORDS for b in WORDS for c in ("", " too?")]
ANSWERS = {"yes": ["yes", "YES"], "no": ["not at all"]}


def answered(model, prompts=PROMPTS):
    found = {prompt: m for some in model.masses(prompts, ANSWERS) for prompt, m in some.items()}
    return [found[prompt][answer] for prompt in prompts for answer in ANSWERS]


@torch.no_grad()
def plain_mass(model, tokenizer, prompt, spellings):
    chat = [{"role": "user", "content": prompt}]
    text = tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)
    start, total = len(tokenizer(text)["input_ids"]), 0
    for ending in (space + spelling for spelling in spellings for space in ("", " ")):
        ids = tokenizer(text + ending, return_tensors="pt")["input_ids"]
        steps = model(ids).logits[0, start - 1 : -1].log_softmax(1)
        total += steps.gather(1, ids[0, start:, None]).sum().exp().item()
    return total


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("architecture", ["llama", "gpt2", "gemma2", "mamba"])
def test_masses_are_those_of_an_fp32_copy(architecture, device):
    model, tokenizer = tiny_language_model(architecture)
    copy, checked = deepcopy(model).float(), PROMPTS[::4]
    expected = [
        plain_mass(copy, tokenizer, p, texts) for p in checked for texts in ANSWERS.values()
    ]
    ours = LanguageModel(model, tokenizer, torch.device(device))
    assert bool(ours.deepest) == (architecture != "mamba")
    assert answered(ours, checked) == approx(expected, rel=2e-3, abs=0)
    assert model.dtype == torch.bfloat16


RESCALING = {
    "rope_type": "longrope",
    "rope_theta": 1e4,
    "short_factor": [1] * 4,
    "long_factor": [9] * 4,
}


@pytest.mark.parametrize(
    ("architecture", "limit"),
    [
        ("gemma2", {"sliding_window": 48}),
        ("llama4_text", {"attention_chunk_size": 48, "intermediate_size_mlp": 64}),
        ("phi3", {"original_max_position_embeddings": 48, "rope_parameters": RESCALING}),
    ],
)
def test_prompts_past_a_window_are_right_and_do_not_affect_the_others(architecture, limit):
    model, tokenizer = tiny_language_model(architecture, "float32", **limit)
    prompts = ["Robins?", "Given geese, " * 15]
    expected = [
        plain_mass(model, tokenizer, p, texts) for p in prompts for texts in ANSWERS.values()
    ]
    ours = LanguageModel(model, tokenizer, torch.device("cpu"))
    assert ours.deepest == 48
    assert answered(ours, prompts) == approx(expected, rel=1e-3, abs=0)


@pytest.mark.parametrize("tokens", [1, 7, 45, 1000])
def test_each_shared_prefix_is_computed_once_whatever_the_batch(tokens):
    ours, computed = LanguageModel(*tiny_language_model(), torch.device("cpu")), []
    alone = [mass for prompt in PROMPTS[:4] for mass in answered(ours, [prompt])]
    ours.model.model.norm.register_forward_hook(lambda _, x, y: computed.append(y.shape[1]))
    ours.batcher.tokens = tokens
    assert answered(ours, PROMPTS[:4]) == approx(alone, rel=1e-4, abs=0)
    spellings = tuple((name, text) for name, texts in ANSWERS.items() for text in texts)
    texts = [text for p in PROMPTS[:4] for text in ours._question(p, spellings).texts]
    assert sum(computed) == len({text[: n + 1] for text in texts for n in range(len(text))})


def test_running_out_of_memory_unloads_other_models_and_then_shrinks_the_batch():
    memory.loaded("other", object)
    ours = memory.loaded("ours", lambda: LanguageModel(*tiny_language_model(), torch.device("cpu")))
    expected, room = answered(ours), 40

    def cramped(layer, inputs, result):
        if result.shape[1] > room:
            raise torch.OutOfMemoryError

    ours.model.model.layers[1].mlp.register_forward_hook(cramped)
    assert answered(ours) == approx(expected, rel=1e-4, abs=0)
    assert (list(memory._loaded), ours.batcher.tokens <= room) == (["ours"], True)
    room = 0
    with pytest.raises(InductDBError, match="too little free memory"):
        answered(ours)


def test_models_that_take_turns_are_loaded_once_while_they_fit():
    memory.unload()
    loads = []

    def load(name, room):
        if len(memory._loaded) >= room:
            raise torch.OutOfMemoryError
        loads.append(name)
        return name

    for name, room in [("a", 9), ("b", 9), ("a", 9), ("b", 9), ("c", 1), ("a", 9), ("c", 9)]:
        assert memory.loaded(name, lambda name=name, room=room: load(name, room)) == name
    assert loads == ["a", "b", "c", "a"]
    with pytest.raises(InductDBError, match="too little free memory"):
        memory.loaded("d", lambda: load("d", 0))
