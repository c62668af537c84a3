"""The inference engine and the trainer, against plain `transformers`."""

import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from pytest import approx

from inductdb.store import InductDBError
from inductdb.workers.backends.neural import pretrained, selfcheck
from inductdb.workers.backends.neural.bert import TunedBert
from inductdb.workers.backends.neural.engine import Classifier, Verifier
from inductdb.workers.backends.neural.finetune import FineTuning
from inductdb.workers.backends.neural.hardware import PRECISIONS, Hardware
from inductdb.workers.backends.neural.layers import add_and_norm, attend
from inductdb.workers.backends.neural.lessons import Lessons, Norms
from inductdb.workers.backends.neural.tokens import Splicer

from .helpers import MINILM, tiny_classifier

ITEMS = [
    "robin",
    "crème brûlée",
    "t-shirt",
    "double barrelled shotgun",
    "(hot air) balloon",
    "o'clock",
    "鳥",
]
FEATURES = ["can fly", "is a café's best-seller", "'tis", "has 4 legs.", "is"]
SENTENCES = [f"{item} {feature}" for item in ITEMS for feature in FEATURES]
ROBERTA = "cross-encoder/nli-MiniLM2-L6-H768"
CPU = Hardware(torch.device("cpu"))
cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


@pytest.mark.parametrize("name", [MINILM, ROBERTA])
def test_spliced_ids_are_the_tokenizers_own(name):
    tokenizer = pretrained.load_tokenizer(name)
    splicer, calls = Splicer(tokenizer, FEATURES), []
    whole = splicer._whole
    splicer._whole = lambda items, item, feature: (
        calls.append(len(item)) or whole(items, item, feature)
    )
    spliced = splicer.sentences(ITEMS, *np.divmod(np.arange(len(SENTENCES)), len(FEATURES)))
    assert spliced.lists(torch.arange(len(SENTENCES))) == tokenizer(SENTENCES)["input_ids"]
    assert len(calls) == 1, "it fell back to whole sentences"


PATHS = Hardware.paths("cpu")
if torch.cuda.is_available():
    GPU = torch.device("cuda")
    PATHS += [Hardware(GPU, dtype, fused) for dtype in PRECISIONS for fused in (False, True)]


@pytest.mark.parametrize("path", PATHS, ids=str)
@pytest.mark.parametrize(
    ("architecture", "words"), [("bert", MINILM), ("roberta", ROBERTA), ("distilbert", MINILM)]
)
def test_the_engine_gives_what_transformers_does(architecture, words, path):
    tolerance = 1e-4 if path.precision == "fp32" else 0.1
    model, tokenizer = tiny_classifier(architecture, words)
    expected = [model(torch.tensor([tokenizer(s)["input_ids"]])).logits.item() for s in SENTENCES]
    classifier = Classifier(model, tokenizer, path)
    assert isinstance(classifier.forward, TunedBert) == (architecture != "distilbert")
    assert np.std(expected) > 0.1
    assert Verifier(classifier, FEATURES).logits(ITEMS).ravel() == approx(expected, abs=tolerance)


@cuda
@pytest.mark.parametrize("length", [1, 3, 7, 16, 17, 32, 40])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.bfloat16, 0.04), (torch.float32, 1e-5)])
def test_the_fused_kernels_give_what_torch_does(length, dtype, tolerance):
    from inductdb.workers.backends.neural import kernels

    torch.manual_seed(length)
    qkv, other = torch.randn(2, 51, length, 3 * 128, device="cuda", dtype=dtype)
    norm = torch.nn.LayerNorm(3 * 128, device="cuda", dtype=dtype).requires_grad_(False)
    norm.weight.normal_(), norm.bias.normal_()
    close = {"atol": tolerance, "rtol": tolerance}
    torch.testing.assert_close(kernels.attend(qkv, 2), attend(qkv, 2), **close)
    fused = kernels.add_and_norm(qkv.clone(), other, norm)
    torch.testing.assert_close(fused, add_and_norm(qkv, other, norm), **close)


@cuda
def test_a_gpu_passes_its_check_on_every_path(caplog):
    assert selfcheck.fastest([path for path in PATHS if path.device == GPU]).fused
    assert not caplog.records


def troubled(**troubles):
    """Paths that differ in name alone, and a way to build them in which each has its trouble."""
    paths = {Hardware(torch.device("cpu", n)): name for n, name in enumerate(troubles)}

    def build(model, path):
        network = TunedBert(model, CPU)
        return lambda ids, types: troubles[paths[path]](network, ids)

    return paths[selfcheck.fastest(list(paths), build)]


def test_the_check_keeps_the_fastest_path_that_is_right(monkeypatch, caplog):
    clock = [0]
    monkeypatch.setattr(selfcheck, "time", SimpleNamespace(perf_counter=lambda: clock[0]))
    monkeypatch.setattr(selfcheck, "TIMINGS", 1)

    def taking(seconds):
        def run(network, ids):
            clock[0] += seconds
            return network(ids, None)

        return run

    def raising(network, ids):
        raise RuntimeError("no kernel image is available\nand more")

    faulty = {
        "wrong": lambda network, ids: network(ids[:, :-1], None),
        "not a number": lambda network, ids: network(ids, None) * torch.nan,
        "raising": raising,
    }
    assert troubled(plain=taking(2), **faulty, quick=taking(1), slow=taking(3)) == "quick"
    assert caplog.text.count("its results are wrong") == 2
    assert "no kernel image is available." in caplog.text
    with pytest.raises(InductDBError, match=r"cannot compute on cpu:0 in fp32: no kernel image"):
        troubled(plain=raising)


def test_a_gpu_that_cannot_compute_leaves_the_work_to_the_cpu(monkeypatch, caplog):
    paths = {"cuda": [Hardware(torch.device("cuda", 99))], "cpu": [CPU]}
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(Hardware, "paths", lambda device, precision: paths[device])
    monkeypatch.setattr(selfcheck, "choose", selfcheck.choose.__wrapped__)
    assert selfcheck.choose("auto") == CPU
    assert "cannot compute on cuda:99" in caplog.text


def test_running_out_of_memory_shrinks_the_batch():
    classifier = Classifier(*tiny_classifier(), CPU)
    expected, forward = Verifier(classifier, FEATURES).logits(ITEMS), classifier.forward

    def cramped(ids, types):
        if len(ids) > 1:
            raise torch.OutOfMemoryError
        return forward(ids, types)

    classifier.forward = cramped
    assert Verifier(classifier, FEATURES).logits(ITEMS) == approx(expected, abs=1e-4)


def lessons():
    return Lessons(
        [Norms(ITEMS, FEATURES, np.eye(7, 5, dtype=np.float32), listed=True)], 0.3, seed=0
    )


def test_negatives_are_unlisted_and_held_out_concepts_are_never_taught():
    course = lessons()
    for examples in map(course.epoch, range(20)):
        assert (course.true[examples.item, examples.feature] == examples.label).all()
        assert examples.label.mean() == 0.5
        assert not course.held_out[examples.item].any()
    assert course.held_out[course.test().item].all()


def test_a_resumed_run_equals_an_unbroken_one(tmp_path):
    def trained(name, stop=1):
        def report(done, loss):
            if done > stop:
                raise KeyboardInterrupt
            steps.append(done)

        steps, tuning = [], FineTuning(*tiny_classifier(), lessons(), 4, 1e-3, CPU, tmp_path / name)
        tuning.run(report)
        return tuning.model.classifier.weight, steps

    with pytest.raises(KeyboardInterrupt):
        trained("broken", stop=0.6)
    (resumed, steps), (unbroken, _) = trained("broken"), trained("whole")
    assert min(steps) > 0.5
    assert torch.equal(resumed, unbroken)


def test_the_engine_and_trainer_import_without_the_database_or_celery():
    absent = "import sys; sys.modules.update(dict.fromkeys(['sqlalchemy', 'celery', 'psycopg']))"
    code = f"{absent}; from inductdb.workers.backends.neural import engine, finetune, selfcheck"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
