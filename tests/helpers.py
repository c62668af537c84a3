import socket
import threading
import time
from contextlib import contextmanager
from http.server import ThreadingHTTPServer
from pathlib import Path

import pandas as pd

from inductdb import store

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def arguments(*lines, **columns):
    """A table from lines such as `robin, crow -> raven`."""
    rows = [line.split(" -> ") for line in lines]
    return pd.DataFrame(rows, columns=["premises", "conclusion"]).assign(**columns)


def norms(**vectors):
    table = pd.DataFrame.from_dict(vectors, orient="index").add_prefix("feature ")
    return table.rename_axis("item")


def scores(db, stimulus_set, column="score"):
    query = f"SELECT {column} FROM scores WHERE stimulus_set = %s ORDER BY model, position"
    return db.column(query, [stimulus_set])


def count(db, table):
    return db.value(f"SELECT count(*) FROM {table}")


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return result


def settled(db):
    """The jobs' states, once none is open."""
    wait_for(lambda: not store.list_jobs(db)["state"].isin(["waiting", "running"]).any())
    return list(store.list_jobs(db)["state"])


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def local_server(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def tiny_classifier(architecture="bert", words=MINILM, labels=("true",)):
    """A real tokenizer, and a real architecture at toy size with seeded random weights."""
    import torch
    from transformers import AutoConfig, AutoModelForSequenceClassification

    from inductdb.workers.backends.neural.pretrained import load_tokenizer

    torch.manual_seed(0)
    tokenizer = load_tokenizer(words)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    sizes["hidden_dim" if architecture == "distilbert" else "intermediate_size"] = 64
    config = AutoConfig.for_model(
        architecture,
        vocab_size=len(tokenizer),
        id2label=dict(enumerate(labels)),
        initializer_range=0.2,
        **sizes,
    )
    return AutoModelForSequenceClassification.from_config(config).eval(), tokenizer


def tiny_language_model(architecture="llama", dtype="bfloat16", **sizes):
    """As `tiny_classifier`, with weights in 16 bits, as most are saved."""
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM

    from inductdb.workers.backends.neural.pretrained import load_tokenizer

    torch.manual_seed(0)
    tokenizer = load_tokenizer(CHAT_MODEL)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4} | sizes
    if architecture != "gpt2":
        sizes = {"intermediate_size": 64, "num_key_value_heads": 2, "head_dim": 8} | sizes
    ids = {f"{name}_token_id": tokenizer.eos_token_id for name in ("bos", "eos", "pad")}
    config = AutoConfig.for_model(
        architecture, vocab_size=len(tokenizer), initializer_range=0.2, **ids, **sizes
    )
    return AutoModelForCausalLM.from_config(config, dtype=dtype).eval(), tokenizer


def save(folder, *parts):
    for part in parts:
        part.save_pretrained(folder)
    return str(folder)


def everything(db):
    views = store.stored(db, "views")["view"]
    return {view: sorted(db.column(f"SELECT v::text FROM {view} v")) for view in views}
