"""Evaluating and fitting by the level of a factor, and by participant."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import optimize, special, stats

from inductdb import store, workers
from inductdb.store.entities import catalogue
from inductdb.store.errors import InputError

ROWS = 80


@pytest.fixture
def scored(starter):
    """Gives a spec's z-scores on the set `study`."""
    store.generate(starter, "diversity-specific", "study", n=ROWS)

    def z_scores(spec):
        label = workers.score(starter, "study", spec)["model"].item()
        return stats.zscore(store.table(starter, "predictions", "study", models=[label])["score"])

    return z_scores


def answer(db, people, noise=0.2, name="study", **options):
    """Store a row of true values for each person, plus noise. Returns them under pseudonyms."""
    values = np.array(people) + np.random.default_rng(0).normal(0, noise, np.shape(people))
    person, row = np.divmod(np.arange(values.size), values.shape[1])
    given = pd.DataFrame({"participant": person, "id": row, "value": values.ravel()})
    store.import_responses(db, given.assign(rt=person), name, **options)
    return values


def pseudonyms(db):
    """In the order of `answer`, which writes each person's number as their reaction time."""
    return db.column("SELECT participant FROM responses GROUP BY 1 ORDER BY min(rt)")


def test_each_level_has_its_own_fit_and_ceiling(starter, scored):
    first, second = scored("scm:alpha=0.1"), scored("scm:alpha=0.9")
    calm = answer(starter, [first] * 8, 0.2, factors={"arm": "calm"})
    noisy = answer(starter, [second] * 8, 1.0, factors={"arm": "noisy"})
    table = store.evaluate(starter, "study", by="arm", models="scm:alpha=0.9").set_index("arm")
    expected = [stats.pearsonr(second, values.mean(axis=0))[0] for values in (calm, noisy)]
    assert list(table["r"]) == approx(expected)
    assert list(table["ceiling"]) == approx([0.997, (1 / (1 + 1 / 8)) ** 0.5], abs=0.02)

    fits = workers.fit(starter, "study", "scm", "mine", by="arm").set_index("arm")
    assert list(fits["alpha"]) == approx([0.1, 0.9], abs=0.2)
    assert [entry.name for entry in catalogue.newest(starter, "fit")] == ["mine-calm", "mine-noisy"]


def test_each_participant_has_a_fit_and_the_others_as_a_ceiling(starter, scored):
    scores = scored("overlap")
    values = answer(starter, [scores] * 5, 1.0)
    table = store.evaluate(starter, "study", by="participant").set_index("participant")
    for n, who in enumerate(pseudonyms(starter)):
        others = np.delete(values, n, axis=0).mean(axis=0)
        expected = [stats.pearsonr(values[n], other)[0] for other in (scores, others)]
        assert list(table.loc[who, ["r", "ceiling"]]) == approx(expected)


def test_fits_by_participant_recover_parameters_and_the_true_model(starter, scored):
    ends = [scored(f"scm:alpha={alpha}") for alpha in (0, 1)]
    raw = store.table(starter, "predictions", "study").pivot(
        index="position", columns="model", values="score"
    )
    alphas = np.linspace(0.05, 0.95, 30)
    people = [stats.zscore(raw.to_numpy() @ [1 - alpha, alpha]) for alpha in alphas]
    assert people[0] == approx(ends[0], abs=0.5)
    answer(starter, [*people, *[scored("overlap")] * 10])
    table = workers.fit(starter, "study", ["scm", "overlap"], by="participant")
    scm = table[table["model"] == "scm"].set_index("participant").loc[pseudonyms(starter)]
    assert list(scm["best"]) == [True] * 30 + [False] * 10
    scm = scm[:30]
    assert stats.pearsonr(scm["alpha"], alphas)[0] > 0.95
    assert ((scm["alpha_low"] <= alphas) & (alphas <= scm["alpha_high"])).mean() > 0.85
    assert (scm["alpha_high"] - scm["alpha_low"]).median() < 0.25
    with pytest.raises(InputError, match="not stored"):
        workers.fit(starter, "study", "scm", "mine", by="participant")


@pytest.fixture
def chosen(starter):
    """Twenty people choose by the softmax of SCM. Returns each model's lead, and the votes."""
    items = store.table(starter, "vectors", "starter")["item"].to_numpy()
    random = np.random.default_rng(1)
    picks = [random.choice(items, 4, replace=False) for _ in range(60)]
    columns = ["premise 1", "premise 2", "conclusion 1", "conclusion 2"]
    store.import_arguments(starter, pd.DataFrame(picks, columns=columns), "choices")
    workers.score(starter, "choices", ["scm", "context"])
    scores = store.table(starter, "predictions", "choices")
    scores = scores.pivot(index="position", columns=["option", "model"], values="score")
    leads = scores[1] - scores[2]
    truth = leads["scm:space=starter"].fillna(0)
    first = random.random((20, 60)) < special.expit(2 * truth / truth.std()).to_numpy()
    answer(starter, np.where(first, 1, 2), 0, "choices")
    return leads.dropna(), first[:, leads.dropna().index]


def test_choice_models_get_a_likelihood_and_a_test_against_the_best(starter, chosen):
    leads, first = chosen
    each = {}
    for model, lead in leads.items():
        margins = np.where(first, 1, -1) * (lead / lead.std()).to_numpy()
        best = optimize.minimize_scalar(
            lambda s, x: -special.log_expit(s * x).sum(), args=(margins,)
        )
        each[model] = special.log_expit(best.x * margins).sum(axis=0)
    table = store.evaluate(starter, "choices").set_index("model")
    assert dict(table["log_likelihood"]) == approx({m: own.sum() for m, own in each.items()})
    assert table["p_vs_best"].dropna().to_dict() == approx(
        {"context:space=starter": stats.ttest_rel(*each.values()).pvalue}, rel=1e-3
    )
    assert table["r"].max() < table["ceiling"].max() < 1


def test_choices_are_evaluated_and_fitted_for_each_participant(starter, chosen):
    leads, first = chosen
    table = store.evaluate(starter, "choices", by="participant", models="scm")
    agreed = np.where(first, 1, -1) * np.sign(leads["scm:space=starter"].to_numpy()) / 2 + 0.5
    found = table.set_index("participant").loc[pseudonyms(starter), "agreement"]
    assert list(found) == approx(agreed.mean(axis=1))
    fits = workers.fit(starter, "choices", ["scm", "scm:alpha=0"], by="participant")
    assert fits.groupby("participant")["best"].sum().eq(1).all()
    assert fits[fits["model"] == "scm"]["best"].mean() > 0.75


def test_a_fit_says_when_it_is_no_better_than_a_guess(starter, scored):
    scores = scored("overlap")
    answer(starter, [scores, -scores])
    fits = workers.fit(starter, "study", ["overlap", "hybrid"], by="participant")
    guesses = fits["note"].str.contains("guess").groupby(fits["participant"]).sum()
    assert list(guesses[pseudonyms(starter)]) == [0, 2]
    with pytest.raises(InputError, match="contrast scores 0 of the 80 arguments"):
        workers.fit(starter, "study", ["scm", "contrast"], by="participant")


def test_show_and_the_report_have_a_sets_factors(starter, scored, tmp_path):
    scores = scored("overlap")
    answer(starter, [scores] * 6, factors={"story": "helpful"}, scale=(-9, 9))
    answer(starter, [-scores] * 6, factors={"story": "unhelpful"}, scale=(-9, 9))
    facts = store.show(starter, "study").set_index("fact")["value"]
    assert (facts["factor story"], facts["scale"]) == ("helpful, unhelpful", "-9 to 9")
    page = store.report(starter, "study", tmp_path / "report.html", by="story").read_text()
    assert "story helpful - unhelpful: the effect in people" in page
