"""Long tables, and bundles that go from one store to another."""

import csv
import json
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from inductdb import store, workers
from inductdb.store.analysis.long_tables import model_columns
from inductdb.store.bundles.exporting import FOLDER
from inductdb.store.errors import InputError

from .helpers import count

SETS = ["My study", "my-study"]


@pytest.fixture
def lab(starter):
    """Ratings in two arms on two scales, with one person excluded, and choices."""
    random = np.random.default_rng(0)
    store.generate(starter, "nonmonotonicity-specific", SETS[0], n=24)
    for story, top in (("=ecology", 9), ("None", 100)):
        person, row = np.divmod(np.arange(6 * 24), 24)
        answers = pd.DataFrame({"participant": [f"secret{story}{n}" for n in person], "id": row})
        answers["value"] = random.integers(1, top, len(row), endpoint=True)
        answers = answers.assign(rt=random.random(len(row)), trial=row, excluded=person == 0)
        factors = {"story": story, "Value": top}
        store.import_responses(starter, answers, SETS[0], factors=factors, scale=(1, top))
    choices = {
        "id": list("abcd"),
        "premises": ["robin", "cow; horse", "shark", "unicorn"],
        "conclusion 1": ["crow", "sheep", "bus", "cow"],
        "conclusion 2": ["cow", "robin", "trout", "bus"],
        "votes 1": [1, 2, 3, 4],
        "votes 2": 7,
        "+note": "x",
    }
    store.import_arguments(starter, pd.DataFrame(choices), SETS[1])
    made = {"participant": np.arange(15) // 3, "id": list("abc") * 5, "value": [1, 1, 2, 2, 1] * 3}
    store.import_responses(starter, pd.DataFrame(made), SETS[1])
    workers.fit(starter, SETS[0], "scm", "mine")
    workers.score(starter, SETS, ["overlap", "scm", "scm:alpha=0.2", "mine"])
    store.import_predictions(starter, pd.DataFrame({"id": range(9), "GPT 4": range(9)}), SETS[0])
    return starter


def test_the_long_table_has_a_row_for_each_answer_with_its_scores(lab):
    table = store.long_table(lab, SETS[0]).sort_values(["participant", "trial"])
    expected = store.sql(
        lab,
        "SELECT participant, factors ->> 'story' AS story, rt, condition, response, score"
        " FROM response_scores WHERE stimulus_set = 'My study' AND model LIKE 'overlap%'"
        " ORDER BY participant, trial",
    )
    assert len(table) == 10 * 24 and table["value"].between(0, 100).all()
    for ours, theirs in zip([*expected.columns[:4], "value", "overlap"], expected, strict=True):
        assert list(table[ours]) == approx(list(expected[theirs]), nan_ok=True)
    assert {"scm", "scm_alpha_0.2", "GPT_4", "Value (factor)"} < set(table)


def test_the_long_table_has_choices_too(lab, cli, tmp_path):
    cli("export", "long", SETS[1], "--out", "long.csv", "-m", "overlap")
    table = pd.read_csv(tmp_path / "long.csv")
    assert len(table) == 15 and list(table["chose_1"]) == list(2 - table["option"])
    row = table[table["id"] == "a"].iloc[0]
    scores = [
        workers.judge(lab, f"robin -> {to}", "overlap")["score"].item() for to in ("crow", "cow")
    ]
    assert row["conclusion"] == "crow | cow"
    assert list(row[["overlap_1", "overlap_2", "overlap"]]) == approx(
        [*scores, scores[0] - scores[1]]
    )


@given(st.lists(st.text("ab_1:=, é", min_size=1), unique=True, max_size=6))
def test_each_model_gets_a_column_of_its_own_that_a_formula_takes(labels):
    names = list(model_columns(labels, {"a"}).values())
    assert len({"a", *names}) == len(labels) + 1
    assert all(re.fullmatch(r"[^\W\d_][\w.]*", name) for name in names)


def analyses(db):
    tables = [
        store.effects(db, SETS),
        store.effects(db, SETS[0], by="story"),
        store.evaluate(db, SETS),
        store.evaluate(db, SETS[0], by="value", models="overlap"),
        store.evaluate(db, SETS, by="participant"),
        store.agreement(db, SETS),
        store.long_table(db, SETS),
    ]
    for table in tables:
        table = table.replace("imported:", "", regex=True).sort_index(axis="columns")
        keys = table.filter(regex="^(stimulus_set|effect|story|value|participant|id|model)$")
        yield table.sort_values(list(keys), ignore_index=True)


def test_a_bundle_gives_the_same_analyses_in_another_store(lab, new_store, tmp_path):
    store.export_bundle(lab, SETS, tmp_path / "bundle")
    with new_store() as other:
        store.import_bundle(other, tmp_path / "bundle", dry_run=True)
        assert count(other, "stimuli") == 0
        store.import_bundle(other, tmp_path / "bundle")
        for ours, theirs in zip(analyses(lab), analyses(other), strict=True):
            pd.testing.assert_frame_equal(ours, theirs)
        for name in SETS:
            assert store.table(other, "responses", name).equals(store.table(lab, "responses", name))

        store.export_bundle(other, SETS, tmp_path / "again")
        for path in (tmp_path / "bundle/data").glob("study-*"):
            assert (tmp_path / "again/data" / path.name).read_bytes() == path.read_bytes()
        who = other.value("SELECT min(participant) FROM responses WHERE stimulus_set = 'My study'")
        store.remove_participant(other, SETS[0], who)
        left = count(other, "response_history")
        assert not any(
            summary.changed for summary in store.import_bundle(other, tmp_path / "bundle")
        )
        assert count(other, "response_history") == left


def test_a_bundle_keeps_the_rules_of_psych_ds_and_no_secret(lab, cli, tmp_path):
    cli("export", "bundle", *SETS, "--out", "bundle")
    folder = tmp_path / "bundle"
    description = json.loads((folder / "dataset_description.json").read_text("utf-8"))
    assert (description["@context"], description["@type"]) == ("https://schema.org", "Dataset")
    assert description["name"] and description["description"]
    columns = set()
    for path in (folder / "data").iterdir():
        assert re.fullmatch(r"([a-z]+-[a-zA-Z0-9]+_)+data\.csv", path.name)
        header, *rows = csv.reader(path.read_text("utf-8").splitlines())
        assert all(header) and len(set(header)) == len(header)
        assert {len(row) for row in rows} == {len(header)}
        columns |= set(header)
    assert columns == set(description["variableMeasured"])
    everything = "".join(path.read_text() for path in folder.rglob("*.*"))
    assert "secret" not in everything and str(tmp_path) not in everything
    model = json.loads((folder / "inductdb.json").read_text())["sets"][0]["models"][
        "scm:space=starter"
    ]
    fingerprint = lab.value("SELECT fingerprint FROM scores WHERE model = 'scm:space=starter'")
    assert (model["fingerprint"], model["spec"]) == (
        fingerprint,
        "scm:space=starter@1,taxonomy=starter@1",
    )

    assert "--prefix" in cli("import", "bundle", "bundle", ok=False).stderr
    assert "theirs-my-study@1" in cli("import", "bundle", "bundle", "--prefix", "theirs-").stdout


@pytest.mark.parametrize("folder", ["/home/me/bert", "~/bert", "C:\\Users\\me\\bert", "/bert"])
def test_a_models_folder_is_not_told(folder):
    assert FOLDER.sub("", f"nli:model={folder},x=hub/name") == "nli:model=bert,x=hub/name"


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("inductdb.json", '"format": 1', '"format": 2', "newer InductDB"),
        ("inductdb.json", '"data/', '"../', "stimuli"),
        ("data/study-mystudy_description-responses_data.csv", '"p', '"Ann', "not a pseudonym"),
        ("data/study-mystudy_description-responses_data.csv", '"b"', '"a"', "earlier row"),
        ("data/study-mystudy_description-predictions_data.csv", '"d",2', '"d",3', "no such option"),
    ],
)
def test_a_damaged_bundle_stores_nothing(lab, tmp_path, file, old, new, message):
    store.export_bundle(lab, SETS[1], tmp_path)
    (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new))
    before = count(lab, "stimuli")
    with pytest.raises(InputError, match=message):
        store.import_bundle(lab, tmp_path, prefix="new ")
    assert count(lab, "stimuli") == before


@pytest.mark.xdist_group("public")
def test_public_data_is_passed_on_only_where_its_terms_allow(public, new_store, tmp_path):
    for name in ("bhatia2023-ratings", "isc-ci-2a", "leuven-similarity"):
        with pytest.raises(InputError, match="no right to pass it on"):
            store.export_bundle(public, ["han2024", name], tmp_path)
    assert not list(tmp_path.iterdir())
    store.export_bundle(public, "han2024", tmp_path, models="gpt4_rating")
    assert "Perfors" in (tmp_path / "README.md").read_text()
    with new_store() as other:
        assert "MIT" in str(store.import_bundle(other, tmp_path)[0])
        ours, theirs = (
            store.evaluate(db, "han2024", models="gpt4_rating") for db in (public, other)
        )
        pd.testing.assert_frame_equal(ours, theirs)
