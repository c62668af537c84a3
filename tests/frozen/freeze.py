"""Freezes a released format: `python -m tests.frozen.freeze NNNN`, with that release installed.

`NNNN.backup` is the starter world with something in every table, and `NNNN.json` has a digest of
each view's rows. Neither is ever made again once it is committed.
"""

import hashlib
import json
import math
import os
import socket
import sys
import tempfile
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pandas as pd

from inductdb import store, workers
from inductdb.store.datasets.starter import WORLD, import_starter
from tests.helpers import arguments, local_server, norms, save

FOLDER = Path(__file__).parent
SCORED = {
    "starter": [
        *("overlap", "projection", "hybrid", "scm", "contrast", "context", "focus", "net", "blend"),
        *("overlap:space=tiny", "llm:endpoint=lab,model=any,prompt=mine"),
    ],
    "study": ["overlap", "scm:alpha=0.3"],
    "three": ["overlap", "context:choice=accumulators"],
}
ANSWERS = pd.DataFrame(
    [(who, id, 10 * n + 7 * id, who == "c") for n, who in enumerate("abcd") for id in range(3)],
    columns=["participant", "id", "value", "excluded"],
)


class Endpoint(BaseHTTPRequestHandler):
    """Says yes, unless the model is `chatty` and the argument is about a violin."""

    def do_POST(self):
        request = self.rfile.read(int(self.headers["Content-Length"])).decode()
        chatty = "chatty" in request and "violin" in request
        masses = {"Well": 0.999, "Yes": 0.0001} if chatty else {"Yes": 0.75, "No": 0.25}
        top = [{"token": token, "logprob": math.log(p)} for token, p in masses.items()]
        reply = {"choices": [{"logprobs": {"content": [{"top_logprobs": top}]}}]}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())


def view_digests(db, columns):
    """For each view, its number of rows and a digest of the given columns."""
    digests = {}
    for view, listed in columns.items():
        rows = sorted(db.column(f"SELECT ROW({listed})::text FROM {view}"))
        digests[view] = [len(rows), hashlib.sha256(json.dumps(rows).encode()).hexdigest()]
    return digests


def tiny_verifier(folder):
    from transformers import BertConfig, BertForSequenceClassification, BertTokenizer

    words = sorted({word for feature in WORLD["features"] for word in feature.lower().split()})
    letters = [start + letter for start in ("", "##") for letter in "abcdefghijklmnopqrstuvwxyz"]
    tokens = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words, *letters])
    sizes = {"hidden_size": 8, "intermediate_size": 8, "max_position_embeddings": 32}
    config = BertConfig(
        vocab_size=len(tokens),
        num_hidden_layers=1,
        num_attention_heads=1,
        num_labels=1,
        initializer_range=0.5,
        **sizes,
    )
    tokenizer = BertTokenizer(vocab={token: n for n, token in enumerate(tokens)})
    return save(folder, BertForSequenceClassification(config), tokenizer)


def fill(db, scratch):
    import_starter(db)
    store.set_default(db, "space", "starter")
    store.import_aliases(db, pd.DataFrame({"item": ["truck"], "alias": ["lorry"]}), "starter")
    (glove := scratch / "glove.txt").write_text("fly 1 0\nwings 2 1\nswims 0 1\n")
    workers.import_embedding(db, glove, "glove")
    (prompt := scratch / "prompt.txt").write_text("Yes or no? $argument")
    store.import_prompt(db, prompt, "mine")
    encoder = tiny_verifier(scratch / "verifier")
    workers.train_verifier(db, "tiny", encoder=encoder, epochs=0, features="starter")
    workers.train_isc_ci(db, "net", networks=1, episodes=500)

    lines = ["robin -> bat", "lorries -> bus", "cow, dog -> mammal", "unheard of -> cow"]
    study = arguments(*lines, property=["can fly", "", "", ""], weight=[0.5, 1, 2, 3])
    store.import_arguments(db, study[:3], "study")
    store.import_responses(db, ANSWERS, "study")
    store.remove_participant(db, "study", "d")
    store.import_predictions(db, pd.DataFrame({"id": range(3), "theirs": [3, 1, 2]}), "study")
    store.import_arguments(db, study, "study")
    store.generate(db, "similarity-context", "three", n=12)
    picks = [(who, id, 1 + (id + who // 2) % 3) for who in range(3) for id in range(12)]
    store.import_responses(db, pd.DataFrame(picks, columns=ANSWERS.columns[:3]), "three")
    for effect in ("similarity", "monotonicity-general"):
        store.generate(db, effect, effect, n=20)
    workers.fit(db, ["similarity", "monotonicity-general"], ["overlap", "projection"], "blend")
    for name, specs in SCORED.items():
        workers.score(db, name, specs)
    workers.score(db, "similarity", "scm:alpha=0.9", queue=True)


def spoil(db):
    """What format 0001 let through, and the upgrade to 0002 has to put right."""
    sets = ["similarity", "monotonicity-general"]
    store.import_norms(db, norms(robin=[1, -1], crow=[1, 1], raven=[0, 1]), "signed")
    vectors = store.table(db, "vectors", "starter")
    store.import_norms(db, vectors, "reused")
    workers.fit(db, sets, "scm:space=reused", "orphan")
    store.remove(db, "space", "reused")
    store.import_norms(db, vectors.iloc[:, :40], "reused")
    workers.fit(db, sets, "context:choice=accumulators", "racing")
    workers.fit(db, sets, ["overlap", "context"], "mixed")
    workers.score(db, "three", "racing")
    workers.score(db, "study", "mixed")
    wrong = ["orphan", "context:space=signed", "llm:endpoint=lab,model=chatty"]
    workers.score(db, "starter", [*wrong, "overlap:space=signed"])
    os.environ["INDUCTDB_PRECISION"] = "auto"
    workers.score(db, "starter", "llm:model=distilbert/distilgpt2")
    assert "bf16" in db.column("SELECT precision FROM store.batches")
    rooms = pd.DataFrame({"item": ["pot", "pan"], "category": "kitchen"})
    store.import_categories(db, rooms, "rooms")
    store.import_arguments(db, arguments("pot -> kitchen"), "rooms")
    workers.score(db, "rooms", "llm:endpoint=lab,model=other,taxonomy=rooms")
    votes = {"conclusion 1": "crow", "conclusion 2": "cow", "votes 1": [5, -1]}
    store.import_arguments(db, pd.DataFrame({"premises": ["robin", "dog"], **votes}), "votes")


def main(revision):
    with tempfile.TemporaryDirectory() as home, local_server(Endpoint) as address:
        os.environ |= {"INDUCTDB_HOME": home, "INDUCTDB_PRECISION": "fp32"}
        os.environ["INDUCTDB_ENDPOINTS__LAB__URL"] = address
        socket.gethostname = lambda: "lab"
        db = store.connect(home=home)
        try:
            assert db.revision() == revision
            fill(db, Path(home))
            store.backup(db, FOLDER / f"{revision}.backup")
            columns = dict(store.stored(db, "views")[["view", "columns"]].values)
            columns["replies"] = columns["replies"].replace(
                "created_at", "extract(epoch FROM created_at)"
            )
            record = {"columns": columns, "digests": view_digests(db, columns)}
            (FOLDER / f"{revision}.json").write_text(json.dumps(record, indent=1) + "\n")
            if revision == "0001":
                spoil(db)
                store.backup(db, FOLDER / "0001-wrong.backup")
        finally:
            db.server.stop()


if __name__ == "__main__":
    main(sys.argv[1])
