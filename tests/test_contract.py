"""What every model promises."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from inductdb import store, workers
from inductdb.store.datasets.starter import import_starter, starter_categories
from inductdb.store.language.arguments import Argument, Arguments
from inductdb.workers.modelling.specs import build, kinds

from .helpers import save, tiny_classifier

pytestmark = pytest.mark.xdist_group("contract")
# For each kind a spec, and a change to it that can change a score.
SPECS = {
    "overlap": ("overlap", "weights=none"),
    "projection": ("projection", "direction=both"),
    "hybrid": ("hybrid", "k=0.5"),
    "scm": ("scm", "alpha=0.2"),
    "contrast": ("contrast", "beta=0"),
    "context": ("context", "gamma=0.5"),
    "bayes": ("bayes:sampling=strong", "noise=0.2"),
    "cues": ("cues", "membership=0.1"),
    "focus": ("focus", "order=0"),
    "fitted": ("fitted:fit=blend", "direction=both"),
    "isc-ci": ("isc-ci", "network=other"),
    "nli": ("nli:model={folder}", "direction=both"),
    "llm": ("llm:model=distilbert/distilgpt2", "answer=rating"),
}
ARGUMENTS = [
    Argument.parse("robin -> crow"),
    Argument.parse("robins, robin, cow -> all birds"),
    Argument.parse("bird -> animal"),
    Argument.parse("car, bus -> whale", "has wheels"),
    Argument(("trout", "drum") * 20, "axe"),
    Argument.parse("unheard of -> crow"),
    Argument.parse("mouse -> bat", similarity=True),
    Argument.parse("robin, not bat -> crow"),
]


@pytest.fixture(scope="module")
def lab(new_store, tmp_path_factory):
    with new_store() as db, pytest.MonkeyPatch.context() as patch:
        patch.setenv("INDUCTDB_PRECISION", "fp32")
        import_starter(db)
        for seed, name in enumerate(["net", "other"]):
            workers.train_isc_ci(db, name, networks=2, episodes=2000, seed=2 * seed)
        for effect in ("similarity", "monotonicity-general"):
            store.generate(db, effect, effect)
        workers.fit(db, ["similarity", "monotonicity-general"], ["overlap", "projection"], "blend")
        db.folder = save(
            tmp_path_factory.mktemp("nli"), *tiny_classifier(labels=["entailment", "not"])
        )
        yield db


def spec_of(lab, kind):
    """A kind that is not listed is tried at its defaults."""
    spec, change = SPECS.get(kind, (kind, "direction=both"))
    return spec.format(folder=lab.folder), change


@pytest.mark.parametrize("kind", kinds())
def test_a_score_is_the_same_alone_and_in_any_batch_and_is_finite_or_has_a_reason(lab, kind):
    def predict(rows):
        lab.execute("DELETE FROM store.llm_replies")
        model = build(lab, spec_of(lab, kind)[0]).model
        return model.predict(Arguments.of(ARGUMENTS[row] for row in rows))

    order = np.random.default_rng(0).integers(len(ARGUMENTS), size=200)
    alone, mixed = [predict([row]) for row in range(len(ARGUMENTS))], predict(order)
    assert list(mixed.values) == approx(
        [alone[row].values[0] for row in order], abs=1e-5, nan_ok=True
    )
    assert list(mixed.reasons) == [alone[row].reasons[0] for row in order]
    assert (np.isfinite(mixed.values) == pd.isna(mixed.reasons)).all()
    negated, positive = alone[-1], alone[0]
    assert "negative premise" in str(negated.reasons[0]) or negated.values[0] != positive.values[0]
    assert len({score.values[0] for score in alone if not score.reasons[0]}) >= 3


@pytest.mark.parametrize("kind", kinds())
def test_a_label_is_a_spec_and_a_parameter_changes_the_fingerprint(lab, kind):
    spec, change = spec_of(lab, kind)
    built = build(lab, spec)
    assert build(lab, built.label).record.fingerprint == built.record.fingerprint
    assert build(lab, built.record.spec).record.fingerprint == built.record.fingerprint
    assert (
        build(lab, spec + ",:"[":" not in spec] + change).record.fingerprint
        != built.record.fingerprint
    )


@pytest.mark.parametrize("kind", SPECS)
def test_the_fingerprint_changes_when_and_only_when_a_score_could(lab, kind):
    spec, _ = spec_of(lab, kind)
    before = build(lab, spec).record.fingerprint

    def same_after(action):
        with lab.transaction(rollback=True):
            action()
            return build(lab, spec).record.fingerprint == before

    norms, categories = store.table(lab, "vectors", "starter"), starter_categories()
    pinned, reads_vectors = kind == "fitted", kind not in ("nli", "llm", "fitted")
    alias = pd.DataFrame({"item": ["crow"], "plural": ["corbies"]})
    assert same_after(
        lambda: store.import_categories(lab, categories.assign(typicality=1), "starter")
    )
    assert (
        same_after(
            lambda: store.import_categories(
                lab, categories[categories["category"] != "fish"], "starter"
            )
        )
        == pinned
    )
    assert same_after(lambda: store.import_aliases(lab, alias, "starter")) == pinned
    assert same_after(lambda: store.import_norms(lab, norms, "starter", scale=2)) == (
        kind not in ("contrast", "context", "cues", "focus")
    )
    if kind != "isc-ci":  # It refuses other vectors than it was trained on.
        assert (
            same_after(lambda: store.import_norms(lab, norms.assign(extra=1), "starter"))
            != reads_vectors
        )


def test_isc_ci_is_seeded_and_explains_its_context(lab):
    assert workers.train_isc_ci(lab, "net", networks=2, episodes=2000).version == 1
    assert len(workers.judge(lab, "robin, crow -> raven", "net", explain=5)["feature"]) == 5


def test_three_way_choice_does_not_depend_on_the_batch(lab):
    store.generate(lab, "similarity-context", "three", n=20)
    store.import_arguments(lab, store.table(lab, "arguments", "three")[7:8], "one")
    results = []
    for name, position in (("one", 0), ("three", 7)):
        label = workers.score(lab, name, "context:choice=accumulators")["model"].item()
        results.append(
            list(
                store.table(lab, "predictions", name, models=[label]).query(
                    f"position == {position}"
                )["score"]
            )
        )
        store.withdraw(lab, "model", label)
    assert results[0] == results[1]
    assert sum(results[0]) == approx(1)
