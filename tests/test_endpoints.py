"""Language models behind an OpenAI-compatible server: mocks, and a real one."""

import itertools
import json
import math
import re
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from types import SimpleNamespace

import pytest
from pytest import approx

from inductdb import store, workers
from inductdb.store.errors import InductDBError
from inductdb.workers.backends import endpoints
from inductdb.workers.backends.neural import pretrained

from .chat_servers import always, always_seven, chat_server, completion, error, reasoner, thinker
from .helpers import (
    CHAT_MODEL,
    arguments,
    count,
    free_port,
    listens,
    local_server,
    save,
    scores,
    settled,
    wait_for,
)

KEY = "sk-a-secret-key"


@pytest.fixture
def endpoint(monkeypatch):
    """A server whose behaviour is named by the argument's premise. Yields its count of requests."""
    asked = Counter()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            words = ("limit", "broken", "garbage", "bare", "slow", "echo", endpoints.PLAIN_PROMPT)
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
                status, body = 429, ""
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
    assert "about 6 requests" in caplog.text and "429. Try 2 of 5 is in 1.0 s" in caplog.text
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


@pytest.fixture
def api(monkeypatch):
    """Its `answer` turns a request into a status and a body, and it lists the `requests`."""
    api = SimpleNamespace(requests=[])

    def answer(request):
        api.requests.append(request)
        return api.answer(request)

    with chat_server(answer) as address:
        monkeypatch.setenv("INDUCTDB_ENDPOINTS__LAB__URL", address)
        monkeypatch.setattr(endpoints, "FIRST_WAIT", 0.001)
        yield api


RATED = f"{REMOTE},answer=rating"
NO_CREDIT = error(429, "There is no credit left.", "insufficient_quota", type="insufficient_quota")


@pytest.mark.parametrize(
    "answer",
    [
        reasoner,
        thinker(None, "62"),
        thinker("<think>\n50", "<think>\n50 or 70?</think>\n\n**62**"),
        thinker([], [{"type": "thinking", "thinking": "50"}, {"type": "text", "text": "62"}]),
    ],
)
def test_a_model_that_thinks_first_is_scored_by_rating(db, api, answer, caplog):
    api.answer = answer
    for name in "st":
        store.import_arguments(db, arguments(*(f"{name} {n} -> b" for n in range(30))), name)
    workers.score(db, "s", RATED)
    assert scores(db, "s") == [62] * 30
    assert len(api.requests) <= 30 + 2 * 8
    workers.score(db, "t", RATED, dry_run=True)
    assert "and 9,000 out" in caplog.text


@pytest.mark.parametrize(
    ("spec", "answer", "message"),
    [
        (REMOTE, reasoner, "400: Unsupported parameter: 'logprobs'.*answer=rating"),
        (REMOTE, completion("Yes"), "has no log-probabilities.*answer=rating"),
        (RATED, NO_CREDIT, "429: There is no credit left"),
        (RATED, error(400, "No such model.", "model_not_found"), "400: No such model"),
        (RATED, error(403, "Not in your country."), "403: Not in your country"),
        (RATED, error(503, "Overloaded.", type="server_error"), "503: Overloaded"),
        (RATED, error(429, "Slow down.", "rate_limit_exceeded"), "429: Slow down"),
        (RATED, (200, "Welcome"), "not a chat completion"),
    ],
)
def test_a_fault_that_every_prompt_would_meet_stops_the_job(
    db, api, monkeypatch, spec, answer, message
):
    monkeypatch.setenv("INDUCTDB_ENDPOINTS__LAB__CONCURRENCY", "1")
    api.answer = answer if callable(answer) else lambda request: answer
    store.import_arguments(db, arguments(*(f"a {n} -> b" for n in range(410))), "s")
    with pytest.raises(InductDBError, match=message):
        workers.score(db, "s", spec)
    assert (settled(db), count(db, "store.predictions")) == (["failed"], 0)
    assert len(api.requests) <= (1 if answer == NO_CREDIT else 10)


def test_a_model_that_never_answers_is_not_asked_the_whole_set(db, api, monkeypatch):
    api.answer = thinker("Okay, so the user wants", "a number.</think>62")
    store.import_arguments(db, arguments(*(f"a {n} -> b" for n in range(100))), "s")
    with pytest.raises(InductDBError, match=r"none of 20 prompts.*THINKING_TOKENS"):
        workers.score(db, "s", RATED)
    assert len(api.requests) < 20 + 8
    monkeypatch.setenv("INDUCTDB_ENDPOINTS__LAB__THINKING_TOKENS", "500")
    workers.retry(db, 1)
    assert scores(db, "s") == [62] * 100


def test_what_a_model_needs_is_found_out_once_for_a_job(db, api, monkeypatch):
    monkeypatch.setenv("INDUCTDB_ENDPOINTS__LAB__CONCURRENCY", "1")
    api.answer = thinker(None, "62")
    store.import_arguments(db, arguments(*(f"a {n} -> b" for n in range(201))), "s")
    workers.score(db, "s", RATED)
    assert (count(db, "store.batches"), len(api.requests)) == (2, 201 + 1)


def test_a_rate_limit_that_lets_some_through_costs_no_score(db, api):
    turns = itertools.count()
    limited = error(429, "Slow down.", "rate_limit_exceeded")
    api.answer = lambda request: limited if next(turns) % 4 else completion("40")
    store.import_arguments(db, arguments(*(f"a {n} -> b" for n in range(40))), "s")
    workers.score(db, "s", RATED)
    assert scores(db, "s") == [40] * 40


def test_a_worker_with_a_revoked_key_leaves_the_job_to_another(db, endpoint, spawn):
    store.import_arguments(db, arguments("a -> b"), "s")
    good = spawn("worker", "--device", "cpu")
    spawn("worker", "--device", "cpu", INDUCTDB_ENDPOINTS__LAB__KEY="sk-revoked")
    wait_for(lambda: len(store.list_workers(db)) == 2)
    good.send_signal(signal.SIGSTOP)
    workers.score(db, "s", REMOTE, queue=True)
    wait_for(lambda: count(db, "store.batches WHERE failures > 0"))
    good.send_signal(signal.SIGCONT)
    assert (settled(db), scores(db, "s")) == (["done"], [approx(0.75)])


def test_a_queued_job_that_runs_out_of_credit_goes_on_where_it_stopped(db, api, spawn):
    paid, credit = [], threading.Semaphore(230)

    def answer(request):
        if not credit.acquire(blocking=False):
            return NO_CREDIT
        paid.append(request["messages"][0]["content"])
        return completion("40")

    api.answer = answer
    store.import_arguments(db, arguments(*(f"a {n} -> b" for n in range(410))), "s")
    spawn("worker", "--device", "cpu")
    workers.score(db, "s", RATED, queue=True)
    assert settled(db) == ["failed"]
    assert "There is no credit left" in store.list_jobs(db)["error"].item()
    assert len(api.requests) <= 230 + 8
    credit.release(1000)
    workers.retry(db, 1)
    assert (settled(db), scores(db, "s")) == (["done"], [40] * 410)
    assert len(paid) == len(set(paid)) == 410


def test_a_dry_run_forecasts_the_requests_and_makes_none(db, api, file, caplog):
    api.answer = lambda request: completion("40")
    rows = "".join(f"target {n},owl,cow,bee\n" for n in range(5))
    store.import_arguments(
        db, file(f"premises,conclusion 1,conclusion 2,conclusion 3\n{rows}"), "s"
    )
    spec = f"{RATED},choice=accumulators"
    assert workers.score(db, "s", spec, dry_run=True)["missing"].item() == 5
    assert (api.requests, count(db, "store.batches"), count(db, "store.labels")) == ([], 0, 0)
    forecast = re.search(r"about (\d+) requests to lab, with about ([\d,]+) tokens in", caplog.text)
    workers.score(db, "s", spec)
    assert int(forecast[1]) == len(api.requests) == 45
    tokenizer = pretrained.load_tokenizer(CHAT_MODEL)
    prompts = [request["messages"][0]["content"] for request in api.requests]
    tokens = sum(len(ids) + 7 for ids in tokenizer(prompts)["input_ids"])
    assert int(forecast[2].replace(",", "")) == approx(tokens, rel=0.25)


def test_a_real_server_is_asked_for_ratings_and_found_to_have_no_log_probabilities(
    db, monkeypatch, tmp_path
):
    port = free_port()
    serve = [Path(sys.executable).with_name("transformers"), "serve", "--dtype", "float32"]
    monkeypatch.setenv("INDUCTDB_ENDPOINTS__LAB__URL", f"http://127.0.0.1:{port}/v1")
    monkeypatch.setenv("HF_HUB_DISABLE_UPDATE_CHECK", "1")
    spec = f"llm:endpoint=lab,model={save(tmp_path, *always_seven())}"
    store.import_arguments(db, arguments("robin -> goose"), "s")
    with subprocess.Popen([*serve, "--host", "127.0.0.1", "--port", str(port)]) as server:
        try:
            wait_for(lambda: server.poll() is not None or listens(port))
            with pytest.raises(InductDBError, match=r"no log-probabilities.*answer=rating"):
                workers.score(db, "s", spec)
            workers.score(db, "s", f"{spec},answer=rating")
        finally:
            server.terminate()
    assert scores(db, "s") == [7]
