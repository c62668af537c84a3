"""Studies from their file to their analysis, through a real collector."""

import re
from collections import Counter

import numpy as np
import pandas as pd
import psycopg
import pytest
import requests
from hypothesis import given
from hypothesis import strategies as st

from inductdb import store
from inductdb.store.errors import InductDBError
from inductdb.store.studies.dealing import deal
from inductdb.web.collector import BODY_BYTES
from inductdb.web.rates import Rate

from .helpers import arguments, count, everything, wait_for
from .participants import Participant, address_of, links

STIMULI = arguments(
    *(f"{premises} -> thing {n}" for n in range(6) for premises in ("cow, owl", "cow, ox")),
    id=[f"{side}{n}" for n in range(6) for side in "hl"],
    group=["high", "low"] * 6,
    pair=np.arange(12) // 2,
)
ARMS = {"helpful": {"instructions": "A friend chose."}, "random": {"instructions": "Dice chose."}}
STUDY = {"name": "s", "sets": "set", "scale": [1, 7], "checks": 1, "arms": ARMS}


@pytest.fixture
def create(db):
    store.import_arguments(db, STIMULI, "set")
    return lambda **keys: store.create_study(db, STUDY | keys)


@pytest.fixture
def link(db, create, collector):
    create()
    return links(db, collector)["participants"]


def time_out(db):
    db.execute("UPDATE store.sessions SET seen_at = seen_at - interval '1 hour'")


def test_three_commands_give_a_link_and_its_answers_need_no_import(
    cli, spawn, file, monkeypatch, tmp_path
):
    monkeypatch.setenv("INDUCTDB_HOME", str(tmp_path / "home"))
    design = 'sets = "set"\nscale = [1, 7]\n[arms.a]\ninstructions = "Sharp"\n[arms.b]\n'
    try:
        cli("import", "arguments", file(STIMULI.to_csv(index=False)), "--name", "set")
        cli("study", "create", file(design, "mine.toml", "utf-8-sig"))
        address_of(server := spawn("study", "serve", "--port", 0))
        pattern = r"mine, participants: (\S+)"
        link = wait_for(lambda: re.search(pattern, server.log.read_text()))[1]
        random = np.random.default_rng(0)
        for n in range(12):
            person = Participant(link, f"secret-id-{n}")
            gap = 3 * (person.deal["instructions"] == "Sharp")
            ratings = random.integers(1, 4, 12) + gap * (STIMULI["group"] == "high")
            person.finish(lambda row, own=ratings: int(own[row["number"]]))
        assert requests.get(f"{link}?PROLIFIC_PID=secret-id-0").ok
        assert (
            "arm a - b: the effect in people differs" in cli("effects", "set", "--by", "arm").stdout
        )
        assert re.search(r"open +b +6 +0", cli("study", "status").stdout)
        assert len(server.log.read_text().splitlines()) == 4  # Its address, and the links.
    finally:
        server.kill()
        cli("db", "stop")
    files = (path for path in (tmp_path / "home").rglob("*") if path.is_file())
    assert not any(b"secret-id" in path.read_bytes() for path in files)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the key `sets` is missing"),
        ('set = "set"', "no key `set` .did you mean 'sets'"),
        ('sets = "set"\ntrials = "ten"', "`trials` is not usable"),
        ('sets = "set"\nscale = [7, 1]', "`scale` needs its low end first"),
        ('sets = "set"\nends = ["No"]', "`ends` is not usable"),
        ('sets = "set"\nquestion.ratings = "Well?"', "`question.ratings` is not one of"),
        ('sets = "set"\n[arms.a]\ntrials = 3', "`arms.a.trials` is for the whole study"),
        ('sets = "set"\n[arms.a]\ninstruction = "x"', "`arms.a.instruction` .did you mean"),
        ('sets = "set"\n[arms.a]\nargument = "{premise}"', "`arms.a.argument` needs"),
        ('sets = "set"\n[arms.a]\nfactors.arm = "x"', "`arms.a.factors.arm` needs another"),
        ('sets = "set"\nredirect = "javascript:alert(1)"', "`redirect` must be"),
        (
            'sets = "set"\nredirect = "https://a.test?cc=A"\ncompletion_code = "B"',
            "`completion_code`",
        ),
        ('sets = "set"\narms = ["a", "b"]', "`arms` is not usable. Begin each arm"),
        ('sets = "set"\n[arms.a]\n[arms."A "]', "two `arms` have the same name"),
        ('sets = "set"\narms.a.factors.x = "Up"\narms.b.factors.x = "up"', "'up' as 'Up'"),
        ('sets = "set"\nquestion.choice = "Which?"', "no row that `question.choice` is for"),
        ('sets = "set@2"', "`sets`.*There is no set@2"),
        ("sets = \u201cset\u201d", "line 1.*straight quotes"),
    ],
)
def test_a_bad_file_gets_a_message_that_names_the_key(db, create, file, text, message):
    with pytest.raises(InductDBError, match=message):
        store.create_study(db, file(text, "s.toml"))
    assert store.study_status(db).empty


@given(st.integers(1, 15), st.integers(1, 15), st.booleans())
def test_lists_cover_the_rows_evenly_however_few_are_used(pairs, trials, paired):
    numbers, trials = np.arange(2 * pairs), min(trials, pairs)
    lists = deal(numbers // 2 if paired else numbers, numbers % 2, trials)
    seen = np.zeros(2 * pairs)
    for rows in map(np.array, lists):
        assert len(set(rows // 2 if paired else rows)) == trials
        seen[rows] += 1
        assert np.ptp(seen) <= 1
    assert np.mean([abs(2 * np.sum(np.array(rows) % 2) - trials) for rows in lists]) <= 1.5


def test_each_arm_has_its_own_wording_and_can_be_previewed(db, create, collector):
    own = {"argument": "A friend says that {premises}. {conclusion}?", "property": "has a spleen"}
    create(
        arms={"plain": {}, "told": own | {"ends": ["No", "Yes"]}},
        question="Well?",
        whole_pairs=True,
    )
    shown = {}
    for arm in ("plain", "told"):
        page = links(db, collector)[f"preview of {arm}"].partition("?")[0]
        shown[arm] = requests.post(f"{page}/preview", json={"arm": arm}).json()["rows"][0]
    assert shown["plain"]["options"][0].startswith("Cows and owls have property X. Therefore")
    assert shown["told"]["options"][0].startswith(
        "A friend says that cows and owls have a spleen. Thing"
    )
    assert (shown["told"]["question"], shown["told"]["ends"]) == ("Well?", ["No", "Yes"])
    assert Participant(page, "x").deal["status"] == "closed"
    link = links(db, collector)["participants"]
    assert requests.post(f"{link}/preview", json={"arm": ""}).status_code == 404
    assert count(db, "study_sessions") == 0


def test_an_answer_is_stored_once_and_only_on_a_dealt_trial_and_the_scale(db, link):
    person = Participant(link, "A1")
    first, undealt = person.rows[0], person.rows[0] ^ 1
    for number, value in [
        (undealt, 3),
        (99, 3),
        (-2, 1),
        (-1, 5),
        (first, 0),
        (first, 8),
        (first, 2.5),
    ]:
        assert person.answer(number, value) == "refused"
    for wrong in (
        {"rt": -1},
        {"rt": 2**40},
        {"trial": 99},
        {"option_order": "AB"},
        {"participant": " "},
    ):
        assert person.answer(first, 3, **wrong) == "refused"
    assert person.answer(first, 3, seed=1) == person.answer(first, 3, participant="B") == "unknown"
    assert [person.answer(first, value, trial=2) for value in (5, 5, 6)] == ["stored"] * 3
    row = db.row("SELECT * FROM responses")
    assert count(db, "responses") == 1
    assert (row.position, row.value, row.rt, row.trial, row.scale_high) == (first, 5, 2000, 2, 7)
    assert ARMS[row.factors["arm"]]["instructions"] == person.deal["instructions"]
    assert Participant(link, " a1 ").deal == person.deal | {"answered": [first]}
    assert "ending" not in person.deal
    assert re.fullmatch("[0-9A-F]{8}", person.finish()["ending"]["code"])


def test_dropouts_are_replaced_in_their_own_arm_and_list(db, create, collector):
    create(participants=8, trials=3)
    link = links(db, collector)["participants"]
    people = [Participant(link, str(n)) for n in range(8)]
    dropouts = [p for p in people if p.deal["instructions"] == "Dice chose."][:3]
    for person in set(people) - set(dropouts):
        person.finish()
    assert Participant(link, "new").deal["status"] == "busy"
    dropouts[0].post("leave")
    (first := Participant(link, "new")).finish()
    assert first.deal["rows"] == dropouts[0].deal["rows"]
    time_out(db)
    for n in range(2):
        Participant(link, f"new {n}").finish()
    status = store.study_status(db, "s")
    assert (list(status["finished"]), list(status["timed_out"])) == ([4, 4], [0, 3])
    assert set(Counter(db.rows("SELECT factors ->> 'arm', id FROM responses")).values()) == {1}
    assert Participant(link, "late").deal["status"] == status["state"][0] == "full"
    assert dropouts[1].finish()["status"] == "finished"


def test_prolific_may_send_a_replacement_before_we_know_of_the_dropout(db, create, collector):
    create(participants=1, redirect="https://app.prolific.com/submissions/complete?cc=C0DE")
    link = links(db, collector)["participants"]
    assert Participant(link, "dropout").deal["status"] == "active"
    assert Participant(link, "replacement").finish()["ending"]["code"] == "C0DE"


def test_closing_lets_those_under_way_finish_unless_it_is_now(db, link):
    first, second = Participant(link, "1"), Participant(link, "2")
    first.post("leave")  # As when one of two tabs is closed.
    assert store.close_study(db, "s") == 2
    assert Participant(link, "3").deal["status"] == "closed"
    assert first.finish()["status"] == "finished"
    assert store.study_status(db)["state"][0] == "closing"
    store.close_study(db, "s", now=True)
    assert second.answer(second.rows[0], 3) == second.post("session")["status"] == "closed"
    assert first.post("session")["status"] == "finished"
    store.open_study(db, "s")
    assert second.answer(second.rows[0], 3) == "stored"


def test_a_study_can_change_until_it_has_answers(db, create, link):
    early = Participant(link, "1")
    assert not create().changed
    assert create(trials=2).entry.version == 2
    assert early.answer(early.rows[0], 3) == "unknown"
    Participant(link, "1").finish()
    with pytest.raises(InductDBError, match="`arms`, `trials` cannot change"):
        create(arms={"helpful": {}})
    store.import_arguments(db, STIMULI[::-1], "set")
    assert create(trials=2, participants=50, completion_code="DONE").entry.version == 2
    assert Participant(link, "2").finish()["ending"]["code"] == "DONE"
    with pytest.raises(InductDBError, match=r"The study s, .* reads the set"):
        store.remove(db, "set", "set")
    store.remove(db, "study", "s")
    assert (count(db, "responses"), requests.get(link).status_code) == (4, 404)
    with pytest.raises(InductDBError, match="has answers from a study called s"):
        create()


def test_answers_reach_later_versions_only_on_the_rows_that_were_shown(db, create, collector):
    create(whole_pairs=True)
    person = Participant(links(db, collector)["participants"], "1")
    person.answer(1, 2)
    store.import_arguments(db, STIMULI.replace("thing 0", "other")[::-1], "set")
    person.finish()
    stored = dict(db.rows("SELECT id, value FROM responses"))
    assert stored == {id: 1 + n % 7 for n, id in enumerate(STIMULI["id"]) if n > 1}
    assert count(db, "response_history WHERE set_version = 1") == 12


def test_a_studys_ratings_are_never_averaged_with_unscaled_ones(db, create):
    unscaled = pd.DataFrame({"participant": [1], "id": ["h0"], "value": [80]})
    create()
    with pytest.raises(InductDBError, match="scale from 1 to 7"):
        store.import_responses(db, unscaled, "set")
    store.remove(db, "study", "s")
    store.import_responses(db, unscaled, "set")
    with pytest.raises(InductDBError, match="ratings without a scale"):
        create()


def test_flags_exclusions_and_pay_are_three_things(db, link, file, cli):
    Participant(link, "good").finish()
    Participant(link, "quick").finish(rt=300)
    Participant(link, "same").finish(lambda row: 4)
    (careless := Participant(link, "careless")).answer(careless.rows[0], 1)
    careless.answer(-1, 0)
    careless.finish(rt=300)
    (gone := Participant(link, "gone")).answer(gone.rows[0], 1)
    code = Participant(link, "stranger").finish()["ending"]["code"]
    time_out(db)
    export = file(
        f"Submission id,Participant id,Status,Completion code\n1,good,TIMED-OUT,\n"
        f"2,quick,AWAITING REVIEW,{code}\n3,same,APPROVED,NOCODE\n"
        f"4,careless,AWAITING REVIEW,{code}\n"
        f"5,gone,AWAITING REVIEW,{code}\n6,nobody,RETURNED,\n"
    )
    table = store.reconcile(db, "s", export).astype(object).fillna("")
    assert table[["status", "flags", "excluded", "pay", "note"]].to_numpy().tolist() == [
        ["finished", "", False, True, "finished, though Prolific says not"],
        ["finished", "fast", False, True, ""],
        ["finished", "identical", False, True, "finished, but gave another code or none"],
        ["finished", "failed check, fast", True, True, ""],
        ["timed out", "", False, False, "submitted without finishing"],
        ["never started", "", "", False, ""],
        ["finished", "", False, True, "not in Prolific's file"],
    ]
    assert db.column("SELECT reason FROM participants WHERE excluded") == [
        "failed an attention check"
    ]
    status = cli("study", "status", "s").stdout
    assert "identical" in status and link.rpartition("/")[2] in status
    cli("exclude", "--set", "set", "same", "--flag", "fast", "--flag", "unfinished")
    gone.finish()
    assert count(db, "responses") == 12
    with pytest.raises(InductDBError, match=f"only ids.*{table['participant'][1]}"):
        store.exclude(db, "set", flags="fast", lift=True)
    with pytest.raises(InductDBError, match="no answers with study=t"):
        store.exclude(db, "set", flags="fast", factors="study=t")
    assert store.exclude(db, "set", flags="fast", factors="study=s") == 2
    assert store.exclude(db, "set", ["quick", table["participant"][3]], lift=True) == 2
    assert count(db, "responses") == 24
    store.remove_participant(db, "set", "quick")
    removed = store.reconcile(db, "s", export).loc[1]
    assert (removed["status"], removed["pay"] is pd.NA) == ("removed", True)


def test_an_exclusion_from_a_file_holds_for_answers_that_come_later(db, link):
    (person := Participant(link, "1")).answer(person.rows[0], 1)
    store.import_responses(db, store.table(db, "responses", "set").assign(excluded=True), "set")
    person.finish()
    assert (count(db, "responses"), count(db, "response_history")) == (0, 6)


def test_lifting_a_person_in_one_set_leaves_them_out_of_the_studys_other(db, create, collector):
    store.import_arguments(db, STIMULI, "other")
    create(sets=["set", "other"])
    person = Participant(links(db, collector)["participants"], "1")
    for row in person.rows[:-1]:
        person.answer(row, 1)
    store.exclude(db, "other", "1")
    lifted = store.table(db, "responses", "set").assign(excluded=False)
    store.import_responses(db, lifted, "set", exclude="excluded")
    assert db.value("SELECT excluded FROM store.sessions")
    store.exclude(db, "set", "1", lift=True)
    person.finish()
    assert count(db, "responses") == 12


def test_a_participant_is_removed_by_their_own_id_and_stays_out(db, link):
    (person := Participant(link, "A1")).answer(person.rows[0], 1)
    Participant(link, "B2").finish()
    assert store.remove_participant(db, "set", "a1") == 1
    assert (count(db, "study_sessions"), count(db, "responses")) == (1, 6)
    assert person.answer(person.rows[1], 1) == "unknown"
    assert Participant(link, "A1").deal["status"] == "closed"


def test_whoever_returns_to_a_study_is_excluded_until_that_is_lifted(db, link):
    Participant(link, "A1").finish()
    store.exclude(db, "set", "A1")
    for counted in (0, 6):
        store.remove_participant(db, "set", "A1", allow_return=True)
        Participant(link, "A1").finish()
        assert count(db, "responses") == counted
        store.exclude(db, "set", "A1", lift=True)


def test_a_study_goes_on_from_a_backup(db, link, new_store, spawn, tmp_path):
    (person := Participant(link, "1")).answer(person.rows[0], 1)
    store.backup(db, tmp_path / "lab.backup")
    with new_store() as other:
        store.restore(other, tmp_path / "lab.backup")
        assert everything(other) == everything(db)
        url = address_of(spawn("study", "serve", "--port", 0, INDUCTDB_URL=other.url))
        person.link = links(other, url)["participants"]
        assert (person.finish()["status"], count(other, "responses")) == ("finished", 6)


def test_the_collectors_login_reads_and_changes_nothing(db, link, login):
    Participant(link, "1").finish()
    before, theirs = everything(db), login("collector")
    relations = db.rows(
        "SELECT c.oid::regclass::text AS name, attname FROM pg_class c JOIN pg_attribute ON"
        " (attrelid, attnum) = (c.oid, 1) WHERE relkind IN ('r', 'v', 'S') AND"
        " relnamespace::regnamespace::text NOT IN ('pg_catalog', 'information_schema')"
    )
    assert len(relations) > 60
    for name, column in relations:
        for statement in (
            f"SELECT count(*) FROM {name}",
            f"COPY (TABLE {name}) TO STDOUT",
            f"INSERT INTO {name} DEFAULT VALUES",
            f'UPDATE {name} SET "{column}" = DEFAULT',
            f"DELETE FROM {name}",
            f"TRUNCATE {name}",
            f"DROP TABLE {name}",
        ):
            with pytest.raises(psycopg.DatabaseError) as refusal:
                theirs.execute(statement)
            # A view that nobody could change is refused for that reason first.
            assert refusal.value.sqlstate in ("42501", "55000", "42809", "0A000"), statement
    callable = theirs.column(
        "SELECT proname::text FROM pg_proc JOIN pg_namespace n ON n.oid = pronamespace WHERE"
        " nspname NOT IN ('pg_catalog', 'information_schema') AND"
        " has_schema_privilege(n.oid, 'USAGE')"
    )
    assert sorted(callable) == ["answer", "format", "leave", "opening", "preview", "session"]
    assert theirs.rows("SELECT FROM pg_stats WHERE schemaname = 'store'") == []
    assert everything(db) == before


def test_a_member_runs_studies_of_their_own_sets_alone(
    starter, create, collector, login, cli, monkeypatch
):
    create()
    member, other, reader = login("member"), login("member"), login("reader")
    with pytest.raises(InductDBError, match="Only its owner or an admin can collect"):
        store.create_study(member, STUDY | {"name": "mine"})
    store.import_arguments(member, STIMULI, "own")
    store.create_study(member, STUDY | {"name": "mine", "sets": "own"})
    for id in "12":
        Participant(links(member, collector, "mine")["participants"], id).finish(attentive=False)
    assert store.exclude(member, "own", ["1", "2"], lift=True) == 2
    assert store.remove_participant(member, "own", "1") == 6
    assert store.study_status(reader, "mine")["answers"].sum() == 6
    assert store.study_links(other).empty
    for who, sees_links in [(member, True), (other, False), (reader, False)]:
        monkeypatch.setenv("INDUCTDB_URL", who.url)
        assert ("http" in cli("study", "status", "mine").stdout) == sees_links
    theirs = starter.value("SELECT id FROM store.entries WHERE name = 'set'")
    forged = f"INSERT INTO store.study_rows VALUES ('mine', 99, {theirs}, 0, 0, '[]')"
    for who, statement in [
        (member, forged),
        (other, "UPDATE store.studies SET state = 'closed'"),
        (other, "DELETE FROM store.sessions"),
        (reader, "TABLE store.study_keys"),
    ]:
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            who.execute(statement)
    store.close_study(member, "mine")
    store.remove(member, "study", "mine")


def test_size_and_rate_have_limits(db, link):
    padded = {"participant": "1", "agreed": True, "padding": "x" * BODY_BYTES}
    assert requests.post(f"{link}/session", json=padded).status_code == 413
    assert requests.post(f"{link}/session", data=b"\xff").status_code == 422
    assert requests.get(f"{link}%00").status_code == 404
    assert count(db, "study_sessions") == 0
    rate = Rate(2, 10**9)
    assert list(map(rate.allows, "aaab")) == [True, True, False, True]


def test_a_study_says_when_its_set_has_a_newer_version_or_other_answers(db, create, link):
    Participant(link, "first").finish()
    assert len(create().notes) == 1
    store.import_arguments(db, STIMULI.assign(remark="new"), "set")
    assert "set@2 is newer" in str(create())
    assert "analyses pool them" in str(create(name="main"))
