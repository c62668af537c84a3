"""What a report says, and how its tables are laid out."""

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st

from inductdb import store, workers
from inductdb.store.reports import answers, figures, tables
from inductdb.store.reports.published import beside

from .helpers import arguments

NAN = np.nan


def contest(*rows, ceiling=NAN, **columns):
    table = pd.DataFrame(rows, columns=["model", "r", "p_vs_best"])
    usual = {"n": 50, "ci_low": table["r"] - 0.2, "coverage": 1, "note": "", "ceiling": ceiling}
    return answers.Contest.of(table.assign(**usual | columns)).in_words()


def test_the_answer_has_the_best_model_its_lead_the_test_and_the_ceiling():
    assert contest(("a", 0.6, 0.004), ("b", 0.72, NAN), ceiling=0.9) == (
        "The best model is b, with r = .72 on 50 rows. It leads a by .12, which is a reliable "
        "difference (p = .004). It reaches 80% of the noise ceiling of .90."
    )


@pytest.mark.parametrize(
    ("rows", "more", "expected"),
    [
        (
            [("a", 0.7, 0.4), ("b", 0.702, NAN)],
            {},
            "less than .01, which could be chance (p = .400)",
        ),
        ([("a", 0.7, NAN), ("b", 0.6, 0.01), ("c", 0.5, 0.2)], {}, "lead on c could be chance"),
        ([("a", 0.7, NAN), ("b", 0.7, 1)], {}, "b fits exactly as well"),
        (
            [("a", 0.1, NAN), ("b", -0.8, 0)],
            {},
            "No model predicts people reliably. The closest is a",
        ),
        ([("a", 0.7, NAN)], {"ceiling": 0.6}, "It is at the noise ceiling of .60"),
        ([("a", 0.7, NAN)], {"coverage": 0.5}, "on the 50 rows that it scored. There is no"),
        ([("a", 0.9, NAN)], {"n": 4, "ci_low": -0.5}, answers.TOO_FEW),
        ([("a", NAN, NAN)], {}, answers.NO_FIT),
        ([("a", 0.9, NAN), ("b", 0.5, NAN)], {"note": [answers.APART, ""]}, "people is b, with"),
        (
            [("a", 0.9, NAN), ("b", 0.5, 0)],
            {"note": ["fitted on this set, so the fit is optimistic", ""]},
            "optimistic. The best of those that were not is b",
        ),
        (
            [("a", 0.9, 0.2), ("b", 0.5, NAN)],
            {"log_likelihood": [-30, -20], "agreement": 0.75},
            "b, with r = .50 and 75% agreement with the majority on 50 choices. It leads a by 10",
        ),
    ],
)
def test_the_answer_claims_no_more_than_the_figures_do(rows, more, expected):
    assert expected in contest(*rows, **more)


def test_over_parts_a_model_that_skips_one_cannot_win():
    rows = [("x", "a", 0.5), ("x", "b", 0.3), ("x", "c", 0.9), ("y", "a", 0.7), ("y", "b", 0.5)]
    table = pd.DataFrame(rows, columns=["part", "model", "r"])
    table = table.assign(note="", ceiling=0.8, p_vs_best=0.01, ci_low=table["r"] - 0.1)
    assert answers.best_model(table, table["part"]) == (
        "Over its 2 parts, the best model on average is a, with a mean r of .60. It leads b by "
        ".20. It comes first in 1 of them, and its lead is reliable in 1. "
        "It reaches 75% of the noise ceiling."
    )
    backwards = table.assign(r=-table["r"], ci_low=-1)
    assert answers.best_model(backwards, table["part"]).startswith("No model predicts people")
    assert "b fits exactly as well" in answers.best_model(table.assign(r=0.5), table["part"])
    board = pd.DataFrame({"model": ["a"], "share": -0.2, "ci_low": NAN, "n": 1})
    assert answers.leader(board).startswith("No model is shown")


def test_a_sparse_model_does_not_spoil_the_answer(db):
    human = np.random.default_rng(0).normal(size=40)
    store.import_arguments(db, arguments(*(f"i{n} -> x" for n in range(40)), rating=human), "s")
    models = {"good": human + np.resize([0.3, -0.3], 40), "few": pd.Series(human[:4])}
    store.import_predictions(db, pd.DataFrame(models, range(40)).assign(id=range(40)), "s")
    (answer,) = store.report_sections(db, "s")[0].answers
    r = f"{np.corrcoef(models['good'], human)[0, 1]:.2f}"[1:]
    assert f"imported:good, with r = {r} on 40 rows" in answer and answer.endswith("imported:few.")
    (answer,) = store.report_sections(db, "s", models=["good", "few"])[0].answers
    assert "on the 4 rows that all models scored (imported:few has 10% of all)" in answer


def test_a_report_starts_with_the_answer_and_speaks_only_of_what_it_has(starter, tmp_path):
    def written(**options):
        page = store.report(starter, "s", tmp_path / "r.html", **options)
        return BeautifulSoup(page.read_text(), "html.parser").main

    store.generate(starter, "similarity", "s", n=40)
    workers.score(starter, "s", ["overlap", "context"])
    rows, random = store.set_rows(starter, "s"), np.random.default_rng(0)
    truth = rows["overlap:space=starter"]
    store.import_arguments(
        starter, store.table(starter, "arguments", "s").assign(rating=truth), "s"
    )
    page = written(models="overlap")
    assert not [word for word in ("red line", "p_vs_best", "grey", "*") if word in page.text]
    folded = {one.summary.text for one in page.select("details:not([open])")}
    assert "Fingerprints" in folded and not folded & {"Statistics", "Tests"}

    answers = [
        rows[["id"]].assign(participant=n, value=random.normal(truth, 0.2)) for n in range(9)
    ]
    store.import_responses(starter, pd.concat(answers), "s")
    workers.fit(starter, "s", "hybrid", name="own")
    workers.score(starter, "s", "own")
    page = written()
    best, effect = page.select(".answer")
    assert page.p == best and "the noise ceiling of .89" in best.text
    assert effect.text.startswith("similarity: people show the effect")
    assert "A red line is the noise ceiling. * Fitted" in page.select_one(".caption").text


def test_a_scatterplot_has_its_line_and_r():
    (panel,) = figures.scatters(pd.Series([1, 3, 2, 6]), pd.DataFrame({"m": [0, 1, 2, 3]})).axes
    assert panel.get_title() == "m\nr = 0.84, n = 4"
    assert list(panel.lines[0].get_ydata()) == pytest.approx([0.9, 5.1])


def test_the_worst_misses_are_by_z_and_for_a_choice_by_option(db):
    store.import_arguments(db, arguments(*(f"i{n} -> x" for n in range(6)), rating=range(6)), "s")
    store.import_predictions(db, pd.DataFrame({"id": range(6), "m": [0, 10, 20, 30, 40, -10]}), "s")
    (worst,) = store.misses(db, "s", top=1).itertuples()
    assert (worst.premises, worst.miss) == ("i5", pytest.approx(-5 / 3.5**0.5))

    options = {
        f"argument {n} {part}": list("abc") for n in (1, 2) for part in ("premises", "conclusion")
    }
    options |= {"argument 2 premises": list("xyz"), "votes 1": [9, 8, 9], "votes 2": [1, 2, 1]}
    store.import_arguments(db, pd.DataFrame(options), "c")
    scores = {"id": [0, 0, 1, 1, 2, 2], "option": [1, 2] * 3, "m": [1, 0, 0, 1, 1, 0]}
    store.import_predictions(db, pd.DataFrame(scores), "c")
    assert store.misses(db, "c", top=1)[["premises", "against"]].values.tolist() == [
        ["y", "b -> b"]
    ]


@given(st.lists(st.integers(1, 60), min_size=1, max_size=40))
def test_every_column_is_shown_and_each_part_fits_a_laptop(widths):
    table = pd.DataFrame({f"c{n}": ["x" * width] for n, width in enumerate(widths)})
    parts = tables.in_parts(table)
    assert [c.heading for part in parts for c in part.columns[1:]] == list(table)[1:]
    assert {part.columns[0].heading for part in parts} == {"c0"}
    assert max(sum(c.width for c in part.columns) for part in parts) <= tables.SCREENS["laptop"]


def test_a_difference_from_the_printed_number_has_its_reason():
    ours = pd.DataFrame(
        {"t": [8.643, 5.06, 13]}, ["premise-typicality", "inclusion-fallacy", "similarity"]
    )
    notes = beside(ours.rename_axis("effect"), "table-1")["note"].dropna()
    assert [note[:20] for note in notes] == [
        "The same.",
        "Probably a misprint.",
        "The cause is unknown",
    ]
