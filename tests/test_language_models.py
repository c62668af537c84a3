import json
import shutil

import pytest
import torch
from pytest import approx

from inductdb import store, workers
from inductdb.store.errors import InductDBError
from inductdb.workers.backends.neural import pretrained, selfcheck
from inductdb.workers.backends.neural.hardware import Hardware

from .helpers import (
    CHAT_MODEL,
    arguments,
    count,
    save,
    scores,
    tiny_classifier,
)

QUESTION = (
    "We know that robins have property X. Does this mean that geese have property X? "
    'Please answer "Yes" or "No."'
)


@pytest.fixture(autouse=True)
def exact(monkeypatch):
    monkeypatch.setenv("INDUCTDB_PRECISION", "fp32")


def test_nli_finds_entailment_by_name_in_any_order(db, tmp_path):
    name = "cross-encoder/nli-MiniLM2-L6-H768"
    model, tokenizer = (
        pretrained.load("AutoModelForSequenceClassification", name),
        pretrained.load_tokenizer(name),
    )
    pair = tokenizer("Robins and geese have wings.", "Mice have wings.", return_tensors="pt")
    expected = model(**pair).logits.softmax(1)[0, 1].item()

    head, order = model.classifier.out_proj, [0, 2, 1]
    head.weight.data, head.bias.data = head.weight[order], head.bias[order]
    model.config.id2label = {0: "CONTRADICTION", 1: "NEUTRAL", 2: "ENTAILMENT"}
    specs = [f"nli:model={source}" for source in (name, save(tmp_path, model, tokenizer))]
    result = workers.judge(db, "robin, goose -> mouse", specs, property="has wings")
    assert list(result["score"]) == approx([expected] * 2, rel=1e-3)


def test_a_local_models_scores_do_not_depend_on_the_workers_precision(starter, monkeypatch):
    store.generate(starter, "monotonicity-specific", "s", n=30)
    found = []
    for dtype in (torch.float32, torch.bfloat16):
        hardware = Hardware(torch.device("cpu"), dtype)
        monkeypatch.setattr(selfcheck, "choose", lambda *_, hardware=hardware: hardware)
        label = workers.score(starter, "s", f"llm:model={CHAT_MODEL}")
        found.append(scores(starter, "s"))
        store.withdraw(starter, "model", label["model"].item())
    assert found[1] == approx(found[0], abs=1e-5)


def test_a_local_model_that_does_not_answer_gets_a_reason(db, file):
    store.import_prompt(db, file("$argument" + "\nAnswer: Well" * 8), "rambling")
    result = workers.judge(db, "a -> b", "llm:model=distilbert/distilgpt2,prompt=rambling")
    assert result["score"].isna().item() and "under 1%" in result["reason"].item()


def test_nli_refuses_labels_that_do_not_say(db, tmp_path):
    folder = save(tmp_path, *tiny_classifier(labels=["LABEL_0", "LABEL_1", "LABEL_2"]))
    with pytest.raises(InductDBError, match="do not say which class"):
        workers.judge(db, "a -> b", f"nli:model={folder}")


@pytest.mark.parametrize("name", ["distilbert/distilgpt2", CHAT_MODEL])
def test_a_local_model_scores_whole_continuations(db, name, file):
    model, tokenizer = (
        pretrained.load("AutoModelForCausalLM", name),
        pretrained.load_tokenizer(name),
    )
    chat = {"tokenize": False, "add_generation_prompt": True}
    message = [{"role": "user", "content": QUESTION}]
    prompt = (
        tokenizer.apply_chat_template(message, **chat)
        if tokenizer.chat_template
        else f"{QUESTION}\nAnswer:"
    )

    @torch.no_grad()
    def mass(word):
        total, start = 0, len(tokenizer(prompt)["input_ids"])
        for text in (space + w for space in ("", " ") for w in (word, word.title(), word.upper())):
            ids = tokenizer(prompt + text, return_tensors="pt")["input_ids"]
            steps = model(ids).logits[0, start - 1 : -1].log_softmax(1)
            total += steps.gather(1, ids[0, start:, None]).sum().exp().item()
        return total

    store.import_arguments(
        db, arguments("robin -> goose", "robin, cow -> horse", "robins -> geese"), "s"
    )
    workers.score(db, "s", f"llm:model={name}")
    yes, no = mass("yes"), mass("no")
    assert scores(db, "s")[0] == approx(yes / (yes + no), abs=1e-3)
    assert json.loads(
        db.value("SELECT reply FROM replies WHERE prompt = %s", [QUESTION])
    ) == approx({"yes": yes, "no": no}, rel=0.01)
    assert count(db, "replies") == 2

    assert (
        0
        < workers.judge(db, "robin -> goose", f"llm:model={name},answer=rating")["score"].item()
        < 100
    )
    assert sum(json.loads(db.value("SELECT reply FROM replies WHERE prompt ~ '100'")).values()) <= 1
    store.import_arguments(
        db, file("premises,conclusion 1,conclusion 2\nrobin,goose,cow\n"), "choice"
    )
    workers.score(db, "choice", f"llm:model={name},answer=choice")
    assert db.value("SELECT sum(score) FROM choices WHERE model ~ 'choice'") == approx(1)


def test_a_copy_of_a_folder_keeps_its_scores_when_the_first_is_overwritten(db, tmp_path):
    model, tokenizer = tiny_classifier(labels=["entailment", "not"])
    first = save(tmp_path / "first", model, tokenizer)
    copy = shutil.copytree(first, tmp_path / "copy")
    before = workers.judge(db, "cow -> horse", f"nli:model={first}")["score"].item()
    model.classifier.weight.data *= -1
    save(tmp_path / "other", model)
    shutil.copyfile(tmp_path / "other/model.safetensors", f"{first}/model.safetensors")
    assert workers.judge(db, "cow -> horse", f"nli:model={copy}")["score"].item() == approx(before)
