"""Planned power against that of simulated studies."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from inductdb import store
from inductdb.store.analysis.people import effect_in_people
from inductdb.store.errors import InductDBError

from .simulated import store_study, study

SDS = {"participant_sd": 0.7, "slope_sd": 0.4, "argument_sd": 0.5, "noise_sd": 1.0}


def test_with_arguments_all_alike_it_is_the_power_of_a_paired_t_test(db):
    sds = {"slope_sd": 1, "argument_sd": 0, "noise_sd": 1e-6}
    row = store.plan(db, difference=0.5, arguments=10, **sds).iloc[0]
    assert row["participants"] == 34  # Cohen's table, for d = .5.
    assert row["power"] == approx(stats.nct.sf(stats.t.isf(0.025, 33), 33, 0.5 * 34**0.5), abs=1e-4)


@pytest.mark.parametrize(("between", "trials"), [(False, 12), (True, 6)])
def test_planned_power_is_that_of_simulated_studies(db, between, trials):
    options = {"arguments": 12, "trials": trials, "between": between}
    row = store.plan(db, difference=0.9, **SDS, **options).iloc[0]
    studies = (
        study(n, row["participants"], 12, 0.9, between=between, seen=0.5) for n in range(200)
    )
    found = np.mean([effect_in_people(answers)["p"] < 0.05 for answers in studies])
    assert row["power"] == approx(found, abs=0.07)


def test_too_few_arguments_are_not_made_up_for_by_participants(db, cli):
    table = store.plan(db, difference=0.5, **SDS).set_index("arguments")
    assert table["participants"][:3].isna().all() and "not reached" in table["note"][6]
    assert table["participants"].dropna().is_monotonic_decreasing
    stated = [word for name, sd in SDS.items() for word in (f"--{name.replace('_', '-')}", sd)]
    printed = cli("plan", "--difference", 0.5, *stated, "--arguments", 40, "--format", "csv").stdout
    assert f",40,80,{table['participants'][40]}," in printed


def test_a_pilot_gives_what_its_true_figures_give(db):
    store_study(db, study(0, 150, 60, 0.5), "pilot")
    size = {"difference": 0.4, "arguments": 30, "participants": 30}
    for between in (False, True):
        piloted = store.plan(db, "pilot", between=between, **size)["power"].item()
        assert piloted == approx(
            store.plan(db, between=between, **SDS, **size)["power"].item(), abs=0.07
        )


def test_a_pilot_plans_the_comparison_of_two_arms(db):
    store_study(db, study(0, 160, 40, 0.5, arms=2, gap=0.5), "pilot")
    row = store.plan(db, "pilot", by="level", difference=0.5, arguments=10, participants=60).iloc[0]
    # Slopes, what each argument adds in an arm, and noise.
    se = np.sqrt(4 * 0.4**2 / 60 + 4 * 0.25**2 / 10 + 16 / (60 * 20))
    assert row["power"] == approx(stats.nct.sf(stats.t.isf(0.025, 30), 30, 0.5 / se), abs=0.07)
    size = {"difference": 0.5, "arguments": 10, "participants": 60}
    stated = store.plan(db, by="arm", **size, **SDS | {"argument_sd": 0.25})
    assert stated["power"].item() == approx(row["power"], abs=0.07)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"difference": 1}, "--slope-sd, --argument-sd, --noise-sd"),
        ({"difference": 1, **SDS, "power": 80}, "shares"),
        ({"difference": 1, **SDS, "noise_sd": -1}, "cannot be -1"),
        ({"difference": 1, **SDS, "arguments": 1}, "at least 2"),
        ({"difference": 0.9, **SDS, "choices": True}, "too large"),
        ({"pilot": "starter"}, "needs responses"),
    ],
)
def test_what_cannot_be_planned_is_refused(starter, options, message):
    with pytest.raises(InductDBError, match=message):
        store.plan(starter, **options)


def test_people_see_as_large_a_share_of_the_rows_as_in_the_pilot(db):
    store_study(db, study(0, 20, 12, 0.5, seen=0.5))
    assert list(store.plan(db, "study", arguments=[12, 30])["trials"]) == [12, 30]
