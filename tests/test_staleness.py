"""A number in `scores` is what its label's spec would compute now."""

import shutil

import pandas as pd
import pytest
from pytest import approx

from inductdb import store, workers
from inductdb.store.datasets.starter import starter_categories
from inductdb.store.errors import InductDBError, InputError

from .helpers import arguments, norms, save, scores, tiny_classifier

EFFECTS = ["similarity", "monotonicity-general"]


def test_scores_from_before_a_taxonomy_go_with_it_and_never_come_back(db):
    store.import_norms(db, norms(robin=[1, 1], crow=[1, 0]), "w")
    store.import_arguments(db, arguments("robin -> crow", "robin -> bird"), "s")
    workers.score(db, "s", ["overlap", "projection:taxonomy="])
    birds = pd.DataFrame({"item": ["robin", "crow"], "category": "bird"})
    for members, cosine in [(birds, 0.949), (birds[1:], 0.707)]:
        summary = store.import_categories(db, members, "t")
        assert set(scores(db, "s", "model")) == {"projection:space=w,taxonomy="}
        assert "`inductdb score` renews" in str(summary)
        workers.score(db, "s", "overlap")
        assert scores(db, "s")[:2] == approx([0.707, cosine], abs=1e-3)


def test_a_first_embedding_renews_the_scores_that_did_without_one(starter, file):
    store.import_arguments(
        starter, arguments("cow -> dog", "cow -> cat", property=["", "fly"]), "s"
    )
    workers.score(starter, "s", "overlap")
    blank, _ = scores(starter, "s")
    workers.import_embedding(starter, file("fly 1 0\nlegs 1 1\n", "glove.txt"), "glove")
    expected = [
        blank,
        workers.judge(starter, "cow -> cat", "overlap", property="fly")["score"].item(),
    ]
    assert scores(starter, "s") == approx(expected)
    workers.score(starter, "starter", "overlap")
    assert scores(starter, "s") == approx(expected)


def test_a_given_scale_holds_until_the_unit_may_have_changed(db):
    values = norms(a=[1, 0.5], b=[0.2, 1])
    store.import_norms(db, values, "w", scale=2, threshold=0.9)
    db.execute("UPDATE store.entries SET details = '{}'")  # As format 0001 left it.
    assert not store.import_norms(db, values, "w").changed
    with pytest.raises(InputError, match=r"from 1 to 100\. Give --scale"):
        store.import_norms(db, 100 * values, "w")
    assert "present from 100" in str(store.import_norms(db, 100 * values, "w", scale=200))


def test_a_plug_in_that_was_moved_and_edited_has_outdated_scores(
    starter, plugin_folder, cli, tmp_path, monkeypatch
):
    site = shutil.copytree(plugin_folder, tmp_path / "site")
    monkeypatch.setenv("PYTHONPATH", str(site))
    cli("score", "starter", "-m", "nearest")
    monkeypatch.setenv("PYTHONPATH", str(site := site.rename(tmp_path / "moved")))
    assert "14" in cli("sql", "SELECT count(*) FROM scores").stdout
    (site / "lab_models.py").write_text((site / "lab_models.py").read_text() + "EDITED = True\n")
    assert "14" not in cli("sql", "SELECT count(*) FROM scores").stdout


def test_new_weights_in_a_folder_outdate_its_scores(starter, login, tmp_path):
    model, tokenizer = tiny_classifier(labels=["entailment", "not"])
    spec = f"nli:model={save(tmp_path, model, tokenizer)}"
    workers.score(starter, "starter", spec)
    before = scores(starter, "starter")
    model.config.id2label = {0: "not", 1: "entailment"}
    save(tmp_path, model)
    assert store.sql(login("reader"), "SELECT * FROM scores").empty
    store.connect().close()  # Any command of the one who scored it tells psql and R as well.
    assert scores(starter, "starter") == []
    workers.score(starter, "starter", spec)
    assert scores(starter, "starter") == approx([1 - score for score in before], abs=1e-3)


def test_editing_a_plug_in_or_its_helper_outdates_its_scores(
    starter, plugin_folder, cli, tmp_path, monkeypatch
):
    site = shutil.copytree(plugin_folder, tmp_path / "site", ignore=shutil.ignore_patterns("*.pyc"))
    monkeypatch.setenv("PYTHONPATH", str(site))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    next(site.glob("*.dist-info/RECORD")).unlink()  # As in an editable install.
    source = site / "lab_models.py"
    source.write_text(
        "from lab_helper import GAIN\n" + source.read_text().replace("np.exp(", "GAIN * np.exp(")
    )
    (site / "lab_helper.py").write_text("GAIN = 1")
    cli("score", "starter", "-m", "nearest")
    first = scores(starter, "starter")
    for edit, gain in [
        (lambda: source.write_text(source.read_text().replace("GAIN *", "2 * GAIN *")), 2),
        (lambda: (site / "lab_helper.py").write_text("GAIN = 3"), 6),
    ]:
        edit()
        assert store.sql(starter, "SELECT * FROM scores").empty
        cli("score", "starter", "-m", "nearest")
        assert scores(starter, "starter") == approx([gain * score for score in first])


def test_a_process_with_a_plug_ins_old_code_scores_nothing(starter, plugin, plugin_folder):
    workers.score(starter, "starter", "nearest")
    source = plugin_folder / "lab_models.py"
    code = source.read_text()
    try:
        source.write_text(code + "\nEDITED = True\n")
        with pytest.raises(InductDBError, match="Restart"):
            workers.score(starter, "starter", "nearest:decay=2")
    finally:
        source.write_text(code)


@pytest.mark.parametrize("kind", ["context", "focus"])
def test_a_model_of_chances_refuses_negative_values(db, kind):
    store.import_norms(db, norms(a=[1, -1], b=[1, 1]), "signed")
    with pytest.raises(InputError, match="signed has negative values"):
        workers.judge(db, "a -> b", kind)
    assert workers.judge(db, "a -> b", "overlap")["score"].item() == approx(0)


def test_accumulators_do_not_clip_a_negative_cosine(db):
    store.import_norms(db, norms(a=[1, 0], b=[2, 1], c=[1, 2], d=[-1, 0.1]), "signed")
    options = {f"conclusion {n}": name for n, name in enumerate("bcd", 1)}
    store.import_arguments(db, pd.DataFrame({"premises": ["a"], **options}), "s")
    workers.score(db, "s", "overlap:choice=accumulators")
    assert "negative" in db.value("SELECT min(reason) FROM choices")


@pytest.mark.parametrize("kind", ["space", "taxonomy"])
def test_what_a_colleagues_fit_reads_cannot_be_removed(starter, login, kind):
    owner, colleague = login("member"), login("member")
    store.import_norms(owner, store.table(starter, "vectors", "starter"), "theirs")
    store.import_categories(owner, starter_categories(), "theirs")
    for effect in EFFECTS:
        store.generate(starter, effect, effect, n=20)
    workers.fit(colleague, EFFECTS, "scm:space=theirs,taxonomy=theirs", "mine")
    with pytest.raises(InputError, match=f"The fit mine, of member-.*, reads the {kind} theirs"):
        store.remove(owner, kind, "theirs")
    store.remove(colleague, "fit", "mine")
    assert store.remove(owner, kind, "theirs") == 1


def test_what_a_network_or_its_training_reads_cannot_be_removed(starter):
    options = {"networks": 1, "episodes": 100}
    workers.train_isc_ci(starter, "net", queue=True, **options)
    with pytest.raises(InputError, match="Job 1 reads"):
        store.remove(starter, "space", "starter")
    workers.train_isc_ci(starter, "net", **options)
    with pytest.raises(InputError, match="The network net"):
        store.remove(starter, "space", "starter")


def test_a_name_that_is_used_again_inherits_nothing(starter, login):
    owner, vectors = login("member"), store.table(starter, "vectors", "starter")
    store.import_norms(owner, vectors, "w")
    store.set_default(starter, "space", "w")
    workers.score(starter, "starter", "overlap:space=w@1")
    store.withdraw(starter, "model", "overlap:space=w@1")
    store.remove(owner, "space", "w")
    store.import_norms(owner, vectors.iloc[:, :50], "w")
    workers.score(starter, "starter", "overlap")
    assert set(scores(starter, "starter", "model")) == {"overlap:space=starter"}
