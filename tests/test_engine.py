"""The inference engine and the trainer, against plain `transformers`."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from pytest import approx

from inductdb.workers.backends.neural import pretrained
from inductdb.workers.backends.neural.bert import TunedBert
from inductdb.workers.backends.neural.engine import Classifier, Verifier
from inductdb.workers.backends.neural.finetune import FineTuning
from inductdb.workers.backends.neural.hardware import Hardware
from inductdb.workers.backends.neural.layers import attend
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
CPU = Hardware.find("cpu", "fp32")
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
    assert [
        ids[:n].tolist() for ids, n in zip(spliced.ids, spliced.lengths, strict=True)
    ] == tokenizer(SENTENCES)["input_ids"]
    assert len(calls) == 1, "it fell back to whole sentences"


@pytest.mark.parametrize(
    ("device", "precision", "tolerance"),
    [
        ("cpu", "fp32", 1e-4),
        ("cpu", "auto", 0.1),
        pytest.param("cuda", "fp32", 1e-3, marks=cuda),
        pytest.param("cuda", "auto", 0.1, marks=cuda),
    ],
)
@pytest.mark.parametrize(
    ("architecture", "words"), [("bert", MINILM), ("roberta", ROBERTA), ("distilbert", MINILM)]
)
def test_the_engine_gives_what_transformers_does(architecture, words, device, precision, tolerance):
    model, tokenizer = tiny_classifier(architecture, words)
    expected = [model(torch.tensor([tokenizer(s)["input_ids"]])).logits.item() for s in SENTENCES]
    classifier = Classifier(model, tokenizer, Hardware.find(device, precision))
    assert isinstance(classifier.forward, TunedBert) == (architecture != "distilbert")
    assert np.std(expected) > 0.1
    assert Verifier(classifier, FEATURES).logits(ITEMS).ravel() == approx(expected, abs=tolerance)


@cuda
@pytest.mark.parametrize("length", [3, 16, 17, 40])
def test_the_triton_kernel_gives_what_torch_does(length):
    from inductdb.workers.backends.neural.kernels import attend_short

    qkv = torch.randn(50, length, 3 * 128, device="cuda", dtype=torch.bfloat16)
    torch.testing.assert_close(attend_short(qkv, 2), attend(qkv, 2), atol=0.03, rtol=0.03)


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
    code = f"{absent}; from inductdb.workers.backends.neural import engine, finetune"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
