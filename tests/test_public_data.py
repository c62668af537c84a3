"""The published figures, from the public data sets."""

import hashlib
import io
import re
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from pytest import approx

from inductdb import store, workers
from inductdb.store.analysis.results import Results
from inductdb.store.datasets.classics import ROSCH
from inductdb.store.datasets.download import Download
from inductdb.store.datasets.registry import DATASETS
from inductdb.store.entities import catalogue
from inductdb.store.errors import InputError
from inductdb.store.reports.papers import agrees_as_published
from inductdb.workers.models.cues import STUDIES
from inductdb.workers.operations import paper_models

from .helpers import count, local_server, save, tiny_classifier
from .test_docs import blocks

pytestmark = pytest.mark.xdist_group("public")
FACTORS = [
    *("similarity", "conclusion-typicality", "diversity-specific", "monotonicity-specific"),
    *("nonmonotonicity-in-category", "nonmonotonicity-specific"),
]


def evaluated(db, stimulus_set, spec, **options):
    label = workers.score(db, stimulus_set, spec)["model"].item()
    return store.evaluate(db, stimulus_set, models=label, **options)


def factors(db, spec):
    label = workers.score(db, "isc-ci-factors", spec)["model"].item()
    return store.effects(db, "isc-ci-factors", models=label).set_index("effect").loc[FACTORS]


def test_the_first_five_commands_give_the_published_correlations(db, shared, cli):
    data = shared / "data"
    cli(
        "import",
        "norms",
        data / "leuven/leuven_combined_features_consolidated.csv",
        "--name",
        "leuven",
    )
    cli("import", "categories", data / "leuven/leuven_categories.csv", "--name", "leuven")
    cli(
        "import",
        "arguments",
        data / "isc-ci/induction_arguments.csv",
        "--name",
        "r",
        "--rating",
        "Human",
    )
    cli("score", "r", "--model", "overlap", "--model", "scm")
    table = pd.read_csv(
        io.StringIO(cli("evaluate", "r", "--by", "Dataset", "--format", "csv").stdout)
    )
    assert list(table["r"][::2]) == approx([0.5916, 0.4911, 0.7239, 0.9572, 0.4029], abs=5e-5)
    assert list(table["r"][1::2]) == approx([0.5279, 0.4806, 0.6677, 0.8583, 0.4055], abs=5e-5)
    assert "different scales: use --by Dataset" in cli("evaluate", "r").stderr


@pytest.mark.parametrize("kind", ["overlap", "scm", "contrast", "context"])
def test_scores_match_the_reference(public, shared, kind):
    workers.score(public, "isc-ci-ratings", kind)
    ours = store.table(public, "predictions", "isc-ci-ratings", models=[kind])["score"]
    reference = pd.read_csv(shared / "reference/induction_scores.csv")[kind]
    assert list(ours) == approx(list(reference), abs=1e-5, nan_ok=True)


def test_the_counts_are_right_and_a_second_import_changes_nothing(public, shared, monkeypatch):
    sets = store.stored(public, "sets").set_index("name")
    assert list(sets.loc["han2024", ["arguments", "responses"]]) == [1161, 17748]
    assert sets.loc["leuven-similarity", "responses"] == 54888 - 1202
    assert list(sets.loc[[f"isc-ci-{s}" for s in ("2a", "2b", "4a", "4b")], "choices"]) == [
        80,
        58,
        50,
        82,
    ]
    features = store.stored(public, "spaces").set_index("name")["features"]
    assert list(features[["leuven", "cslb", "cslb-phrases"]]) == [1995, 5928, 26103]
    assert workers.score(public, "han2024", "overlap")["unscored"].item() == 61
    monkeypatch.setenv("INDUCTDB_DATA", str(shared / "data"))
    assert not any(
        s.changed for s in store.import_dataset(public, store.list_datasets()["dataset"])
    )


def test_bhatias_own_predictions_give_his_figures(public):
    r = store.evaluate(public, "bhatia2023-ratings", models="Feature Overlap").set_index("Dataset")[
        "r"
    ]
    order = ["Rips", "Osherson E2", "Osherson E4", "Exp 1", "Exp 2", "Exp 3", "Exp 4"]
    assert list(r[order]) == approx([0.724, 0.364, 0.815, 0.703, 0.784, 0.692, 0.440], abs=5e-4)
    effects = store.effects(public, "bhatia2023-effects", models="Feature Overlap")
    effects = effects[effects["model"] != "people"]
    t = [8.64, 12.97, 2.61, 7.71, 11.39, 5.06, 4.04, 14.94, 13.53, 5.66, 17.64, 10.64, 10.07, 1.36]
    differences = [171, 103, 25, 32, 165, 53, 143, 85, 82, 81, 87, 88, 64, 61]
    assert list(effects["t"]) == approx(t, abs=0.006)
    assert list(1000 * effects["difference"]) == approx(differences, abs=0.5)


def test_scm_on_oshersons_similarities(public):
    table = evaluated(public, "bhatia2023-ratings", "scm:space=osherson1990,taxonomy=osherson1990")
    assert list(table.set_index("Dataset")["r"][["Osherson E2", "Osherson E4"]]) == approx(
        [0.877, 0.953], abs=5e-4
    )


@pytest.mark.parametrize(
    ("kind", "t"),
    [
        ("overlap", [41.65, 6.44, -1.45, 9.46, -1.03, 18.02]),
        ("scm", [35.12, 4.85, -2.80, 10.77, -3.28, 23.00]),
        ("context", [21.85, 7.64, 4.44, 15.79, 4.23, 9.72]),
    ],
)
def test_the_six_factors(public, kind, t):
    table = factors(public, kind)
    assert list(table["t"]) == approx(t, abs=0.006)
    if kind == "overlap":
        assert list(table["t_paired"].iloc[[3, 5]]) == approx([19.93, 28.28], abs=0.006)


def test_the_human_figures(public):
    people = store.agreement(public, [f"isc-ci-{s}" for s in ("2a", "2b", "4a", "4b")])
    a, b, asymmetry, three = people[people["option"] == 2].itertuples()
    assert (a.participants, a.above_chance, round(a.median_share, 3)) == (29, 21, 0.848)
    assert (b.participants, b.above_chance, round(b.median_share, 3)) == (50, 43, 0.843)
    assert (asymmetry.clear, three.pairs, three.pairs_shown) == (34, 41, 38)
    assert list(store.agreement(public, "han2024")["ceiling"]) == approx([0.56, 0.91], abs=0.02)
    general = store.agreement(public, "han2024", by="n_premises")[:2]
    assert list(general["reliability"]) == approx([0.88, 0.08], abs=0.03)


def test_models_on_choices_and_similarity(public):
    studies, models = ["isc-ci-2a", "isc-ci-2b"], ["overlap", "context"]
    agreement = [evaluated(public, s, m)["agreement"].item() for s in studies for m in models]
    assert agreement == approx([6 / 78, 30 / 78, 3 / 58, 56 / 58])  # People tie twice in 2a.
    results = (Results(public, catalogue.find(public, "set", s), models) for s in studies)
    published = [share for of_study in results for share in agrees_as_published(of_study).mean()]
    assert published == approx([0.10, 0.38, 0.05, 0.97], abs=0.006)
    specs = ["overlap", "contrast", "context:direction=both"]
    assert [evaluated(public, "leuven-similarity", s)["r"].mean() for s in specs] == approx(
        [0.661, 0.672, 0.726], abs=5e-4
    )
    directed = evaluated(public, "isc-ci-4a", "contrast:alpha=1,beta=0").iloc[0]
    assert (directed["clear_agreed"], round(directed["r_squared"], 2)) == (29.5, 0.60)  # One tie.
    three = evaluated(public, "isc-ci-4b", "context:choice=accumulators")
    assert three["pairs_agreed"].item() == 35  # As with 3,000 runs. Some seeds give 34.


def test_overlap_shows_four_effects_on_generated_sets(public):
    names = [
        "similarity",
        "conclusion-typicality",
        "monotonicity-specific",
        "nonmonotonicity-specific",
    ]
    for name in names:
        store.generate(public, name, name, n=1000)
    workers.score(public, names, "overlap")
    assert set(store.effects(public, names, models="overlap")["verdict"]) == {"shown"}


def test_focus_fits_the_sets_that_it_was_chosen_on_and_is_marked_so(public):
    table = evaluated(public, "isc-ci-ratings", "focus")
    assert table["r"].mean() > 0.68
    assert table["note"].str.contains("fitted on this set").all()
    assert set(factors(public, "focus")["verdict"]) == {"shown"}
    assert evaluated(public, "isc-ci-2b", "focus")["agreement"].item() > 0.85


def test_reproduce_computes_both_papers_with_our_own_models(db, shared, tmp_path, monkeypatch):
    monkeypatch.setenv("INDUCTDB_DATA", str(shared / "data"))
    judge = save(tmp_path / "nli", *tiny_classifier(labels=["entailment", "not"]))
    monkeypatch.setattr(paper_models, "NLI_JUDGES", [judge, tmp_path / "absent"])
    monkeypatch.setattr(paper_models, "train_isc_ci", partial(workers.train_isc_ci, networks=1))
    missing = workers.reproduce(db, tmp_path / "out", also="nli")
    assert [command.split()[-1] for command in missing["command"]] == [
        "verifier",
        "nli",
        "llm:model=NAME",
    ]
    assert "absent" in missing["rows"][1]

    net, any_word = "isc-ci-leuven", "overlap:space=public-completion"
    assert evaluated(db, "isc-ci-ratings", net)["r"].mean() > 0.54
    assert evaluated(db, "isc-ci-2b", net)["agreement"].item() > 0.75
    assert evaluated(db, "isc-ci-4a", net)["clear_agreed"].item() >= 24
    assert evaluated(db, "isc-ci-4b", f"{net}:choice=accumulators")["pairs_agreed"].item() >= 35

    assert evaluated(db, "bhatia2023-ratings", any_word)["r"].mean() == approx(0.691, abs=0.002)
    effects = store.effects(db, "bhatia2023-effects", models=any_word).query("model != 'people'")
    assert list(effects["verdict"]).count("shown") == 13
    workers.score(db, "bhatia2023-effects", sharp := f"{any_word},weights=sharp")
    query = next(block for _, block in blocks("docs/results.md", "sql") if "fits" in block)
    assert store.sql(db, query).set_index("model")["t"][sharp] > 2.11  # p = .05 on 18 pairs.

    page = (tmp_path / "out/report.html").read_text()
    soup = BeautifulSoup(page, "html.parser")
    rows = [[cell.text for cell in row("td") if cell.text] for row in soup("tr")]
    starts = [row[:3] for row in rows]
    assert ["InductDB", any_word, "0.797"] in starts
    assert ["the authors", "imported:Feature Overlap", "0.703"] in starts
    assert ["InductDB", "contrast:space=leuven,alpha=1,beta=0", "30"] in starts
    assert all(caption.text for caption in soup.select(".caption"))
    papers = [part for part in soup("section") if part.h2.text.startswith(("Bhatia", "Giallanza"))]
    assert {title.text[:5] for part in papers for title in part("summary")} == {"Figur", "Table"}
    assert page.count("The same.") >= 25 and page.count("The cause is unknown") == 2
    assert all(text in page for text in ("Figure 10", "Table 1", "published", "0.724", "De Deyne"))
    assert "a tie goes to the first option" in page
    check_the_leader(db)


def check_the_leader(db):
    """It shares the test above, whose completion takes long to train."""
    store.import_dataset(db, ["han2024", "han2024-pairs", "osherson1990"])
    models = [f"{kind}:space=public-completion" for kind in ("overlap", "cues")]
    table = workers.leaderboard(db, models, sets=STUDIES).query("rank == 1").set_index("study")
    assert table["model"].iloc[0] == models[1]
    assert table["note"][1:].str.startswith("fitted without this study").all()
    assert table["r"]["han2024-pairs"] > 0.6
    assert table["r"].filter(like="isc-ci-ratings").mean() > 0.7
    assert table["r"].filter(like="bhatia2023-ratings").mean() > 0.677
    assert (table["effects_shown"]["all"], table["effects_tested"]["all"]) == (7, 7)


def test_without_torch_reproduce_says_what_is_missing(public, monkeypatch):
    monkeypatch.setattr(paper_models, "has_torch", lambda: False)
    ours = paper_models.PaperModels(public)
    assert ours.completion(train=True) == ours.network(train=True) == []
    assert [command for _, command in ours.missing] == 2 * [
        'pip install ".[neural]" && inductdb reproduce'
    ]


def test_a_download_is_checked_against_its_hash(db, tmp_path, monkeypatch):
    (ratings := tmp_path / "rosch1975_ratings.csv").write_text(
        "item,category,rating\nrobin,bird,1\n"
    )
    monkeypatch.setenv("INDUCTDB_HOME", str(tmp_path / "home"))
    with local_server(partial(SimpleHTTPRequestHandler, directory=tmp_path)) as address:

        def publish(folder, sha256):
            download = Download(f"{address}/{folder}rosch1975_ratings.csv", sha256)
            monkeypatch.setitem(DATASETS, "rosch1975", replace(ROSCH, downloads=[download]))

        publish("gone/", "0" * 64)
        with pytest.raises(
            InputError,
            match=r"(?s)cannot be downloaded.*rosch1975/rosch1975_ratings.csv.*INDUCTDB_DATA",
        ):
            store.import_dataset(db, "rosch1975")
        publish("", "0" * 64)
        with pytest.raises(InputError, match="SHA-256 differs"):
            store.import_dataset(db, "rosch1975")
        assert count(db, "store.entries") == 0
        publish("", hashlib.sha256(ratings.read_bytes()).hexdigest())
        assert "Cite: Rosch (1975)" in str(store.import_dataset(db, "rosch1975")[-1])
    assert db.rows("SELECT item, typicality FROM categories") == [("robin", 7)]


def test_the_pairs_give_the_published_figures_and_judge_leads_with_the_best(public):
    workers.score(public, "han2024-pairs", kinds := ["scm", "overlap", "focus", "context"])
    table = store.evaluate(public, "han2024-pairs", models=kinds)
    assert list(table["n"]) == 4 * [657]
    assert list(table["r"]) == approx([0.40, 0.21, 0.01, -0.09], abs=0.006)
    assert table["agreement"][0] == approx(0.77, abs=0.006)
    assert store.agreement(public, "han2024-pairs")["ceiling"][0] == approx(0.85, abs=0.006)
    assert evaluated(public, "han2024-pairs", "cues")["r"].item() > table["r"].max()
    assert set(factors(public, "cues")["verdict"]) == {"shown"}
    assert list(workers.judge(public, "robin -> crow")["model"]) == ["cues:space=leuven"]


def test_generated_stimuli_read_as_sense(public, tmp_path):
    effects = ["conclusion-specificity", "monotonicity-specific", "diversity-general"]
    text = ""
    for effect, n in zip(effects, [100, 1000, 60], strict=True):
        store.generate(public, effect, "worded", n=n, categories=["kitchen", "reptile"])
        store.export_experiment(public, "worded", tmp_path / "survey.txt")
        text += (tmp_path / "survey.txt").read_text().lower()
    assert "all kitchen utensils have" in text and "all living things have" in text
    assert "kitchens" not in text and "livings" not in text
    for wide, kinds in [("snakes", "pythons|cobras|boas|vipers"), ("lizards", "geckos|iguanas")]:
        lines = [line for line in text.splitlines() if re.search(rf"(?<!monitor ){wide}", line)]
        assert lines and not re.search(kinds, "\n".join(lines))
