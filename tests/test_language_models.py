import json
import math
import signal
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler

import pytest
import torch
from pytest import approx

from inductdb import store, workers
from inductdb.store.errors import InductDBError
from inductdb.workers.backends import endpoints
from inductdb.workers.backends.neural import pretrained, selfcheck
from inductdb.workers.backends.neural.hardware import Hardware

from .helpers import (
    arguments,
    count,
    local_server,
    save,
    scores,
    settled,
    tiny_classifier,
    wait_for,
)

KEY = "sk-a-secret-key"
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
        label = workers.score(starter, "s", "llm:model=HuggingFaceTB/SmolLM2-135M-Instruct")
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


@pytest.mark.parametrize("name", ["distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"])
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


@pytest.fixture
def endpoint(monkeypatch):
    """A server whose behaviour is named by the argument's premise. Yields its count of requests."""
    asked = Counter()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            words = ("limit", "broken", "garbage", "bare", "slow", "echo")
            case = next(
                (word for word in words if word in request["messages"][0]["content"]), "fine"
            )
            asked[case] += 1
            top = [
                {"token": t, "logprob": math.log(p)}
                for t, p in [("Yes", 0.4), (" yes", 0.2), ("No", 0.2), ("A", 0.1)]
            ]
            choice = {
                "message": {"content": "75"},
                "logprobs": {"content": [{"top_logprobs": top}]},
            }
            status, body = 200, json.dumps({"choices": [choice]})
            if self.headers["Authorization"] != f"Bearer {KEY}":
                status = 401
            elif case == "slow":
                time.sleep(0.3)
            elif case == "limit" and asked[case] == 1:
                status = 429
            elif not asked["cured"]:
                bare = json.dumps({"choices": [{"message": {"content": "Yes"}, "logprobs": None}]})
                faults = {
                    "broken": (500, ""),
                    "garbage": (200, "<html>\0"),
                    "bare": (200, bare),
                    "echo": (400, KEY),
                }
                status, body = faults.get(case, (status, body))
            self.send_response(status)
            if status == 429:
                self.send_header("Retry-After", "1")
            self.end_headers()
            self.wfile.write(body.encode())

    with local_server(Handler) as address:
        monkeypatch.setenv("INDUCTDB_ENDPOINTS__LAB__URL", address)
        monkeypatch.setenv("INDUCTDB_ENDPOINTS__LAB__KEY", KEY)
        monkeypatch.setattr(endpoints, "FIRST_WAIT", 0.01)
        yield asked


REMOTE = "llm:endpoint=lab,model=any"


def test_failures_are_stored_as_reasons_and_retried_without_paying_twice(db, endpoint, caplog):
    cases = ["fine", "limit", "broken", "garbage", "bare", "echo"]
    store.import_arguments(db, arguments(*(f"{case} -> b" for case in cases)), "s")
    workers.score(db, "s", REMOTE)
    assert scores(db, "s") == [approx(0.75)] * 2 + [None] * 4
    assert scores(db, "s", "reason")[2:] == [
        "lab answered 500",
        "the reply is not a chat completion",
        "the reply has no log-probabilities",
        "lab answered 400: [key]",
    ]
    assert "up to 6 requests" in caplog.text and "429. Try 2 of 5 is in 1.0 s" in caplog.text
    assert KEY not in caplog.text
    assert (endpoint["broken"], count(db, "replies WHERE NOT readable")) == (5, 2)
    endpoint["cured"] = 1
    workers.retry(db, 1)
    assert scores(db, "s") == [approx(0.75)] * 6
    assert endpoint["fine"] == 1


def test_a_stopped_job_keeps_the_answers_that_were_paid_for(db, endpoint, spawn):
    store.import_arguments(db, arguments(*(f"slow {n} -> b" for n in range(60))), "s")
    process = spawn("score", "s", "-m", REMOTE)
    wait_for(lambda: endpoint["slow"] > 10)
    process.send_signal(signal.SIGINT)
    process.wait(20)
    assert 10 < endpoint["slow"] == count(db, "replies") < 60
    workers.score(db, "s", REMOTE)
    assert endpoint["slow"] == 60


def test_a_wrong_key_fails_the_job_at_once(db, endpoint, monkeypatch):
    monkeypatch.setenv("INDUCTDB_ENDPOINTS__LAB__KEY", "sk-wrong-key")
    with pytest.raises(InductDBError, match="answered 401"):
        workers.judge(db, "a -> b", REMOTE)
    with pytest.raises(InductDBError, match="no endpoint 'elsewhere'"):
        workers.judge(db, "a -> b", "llm:endpoint=elsewhere,model=any")


def test_a_labs_own_prompt_is_used_and_is_part_of_the_fingerprint(db, endpoint, file):
    store.import_arguments(db, arguments("robin -> goose"), "s")
    prints = set()
    for text in ("Rate: $argument", "Given that $premises, rate: $conclusion"):
        store.import_prompt(db, file(text), "mine")
        prints.add(
            workers.score(db, "s", f"{REMOTE},answer=rating,prompt=mine")["fingerprint"].item()
        )
    assert (len(prints), scores(db, "s")) == (2, [75])
    assert "Rate: Robins have property X. Therefore, geese have property X." in db.column(
        "SELECT prompt FROM replies"
    )


def always(message=None, **masses):
    """A server whose first token always has these probabilities."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            top = [{"token": token, "logprob": math.log(p)} for token, p in masses.items()]
            choice = {"message": message, "logprobs": {"content": [{"top_logprobs": top}]}}
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [choice]}).encode())

    return local_server(Handler)


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ({"Well": 0.99, "Yes": 1e-4}, "begins with 'Well'"),
        ({"<think>": 0.999, "No": 1e-6}, "begins with '<think>'"),
        ({"Well": 0.4, "Yes": 0.3, "No": 0.3}, "begins with 'Well'"),
        ({"Yes": 0.3, "I": 0.25, "Sorry": 0.25}, "something else"),
        ({"No": 0.9, "message": {"refusal": "No can do."}}, "refused"),
    ],
)
def test_a_reply_that_is_no_answer_gets_a_reason_and_no_score(db, monkeypatch, reply, reason):
    store.import_arguments(db, arguments("a -> b"), "s")
    with always(**reply) as address:
        monkeypatch.setenv("INDUCTDB_ENDPOINTS__LAB__URL", address)
        workers.score(db, "s", REMOTE)
    assert scores(db, "s") == [None]
    assert reason in scores(db, "s", "reason")[0]


def test_two_servers_behind_one_name_share_nothing(db, monkeypatch):
    store.import_arguments(db, arguments("a -> b"), "s")
    with always(Yes=0.9, No=0.1) as first, always(Yes=0.2, No=0.8) as second:
        for address, score, computed in [(first, 0.9, 1), (second, 0.2, 1), (first, 0.9, 0)]:
            monkeypatch.setenv("INDUCTDB_ENDPOINTS__LAB__URL", address)
            assert store.sql(db, "SELECT * FROM scores").empty
            assert workers.score(db, "s", REMOTE)["computed"].item() == computed
            assert scores(db, "s") == [approx(score)]


def test_a_queued_job_goes_only_to_workers_with_its_server(db, spawn, login):
    store.import_arguments(db, arguments("a -> b"), "s")
    with always(Yes=0.9, No=0.1) as first, always(Yes=0.2, No=0.8) as second:
        workers.score(db, "s", REMOTE, queue=True)  # Before any worker has said what `lab` is.
        worker = {"INDUCTDB_URL": login("worker").url}
        spawn("worker", "--device", "cpu", INDUCTDB_ENDPOINTS__LAB__URL=first, **worker)
        assert (settled(db), scores(db, "s")) == (["done"], [approx(0.9)])
        spawn("worker", "--device", "cpu", INDUCTDB_ENDPOINTS__LAB__URL=second, **worker)
        wait_for(lambda: len(store.list_workers(db)) == 2)
        with pytest.raises(InductDBError, match="different servers") as refusal:
            workers.score(db, "s", REMOTE, queue=True)
        workers.score(db, "s", f"{REMOTE},{str(refusal.value).split()[-1]}", queue=True)
        assert (settled(db), scores(db, "s")) == (["done"] * 2, approx([0.9, 0.2]))
