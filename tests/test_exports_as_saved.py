"""What Qualtrics, jsPsych, PsychoPy, Gorilla, forms and R really save."""

import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from inductdb import store
from inductdb.store.errors import InputError
from inductdb.store.formats.reader import read_table

from .helpers import arguments, count

CHOICES = "id,premises,conclusion 1,conclusion 2,conclusion 3\nc,a,b,c,d\nd,b,a,c,d\n"


def import_ids(*ids):
    return ",".join(f'"{{""ImportId"":""{id}""}}"' for id in ids) + "\n"


def qualtrics(*rows, header="x,y", wording="Response Type,Response ID"):
    top = f"Status,ResponseId,{header}\n{wording},Q?,Q?\n"
    return top + import_ids("status", "_recordId", "QID4", "QID5") + "\n".join(rows)


def answers(db):
    query = "SELECT id, array_agg(value ORDER BY value) FROM responses GROUP BY id"
    return dict(db.rows(query))


@pytest.fixture
def study(db):
    ids = ["x", "y", "sea-bird", "7", "M_4", "M_6"]
    store.import_arguments(db, arguments(*(f"a -> b{id}" for id in ids), id=ids), "s")
    return db


READ = {
    "seen but unanswered": (qualtrics("0,R_a,4,-99", "0,R_b,6,2"), {}, {"x": [4, 6], "y": [2]}),
    "-99 on a scale that has it": (
        qualtrics("0,R_a,-99,40"),
        {"scale": (-100, 100)},
        {"x": [-99], "y": [40]},
    ),
    "codes that are named": (
        qualtrics("0,R_a,4,999.0", "0,R_b,Don't know,2"),
        {"missing": [999, "don't know"]},
        {"x": [4], "y": [2]},
    ),
    "statuses": (
        qualtrics("16,R_a,4,5", "36,R_b,6,7", *(f"{s},R_{s},1,1" for s in (9, 17, 18, 256, 264)))
        + "\nOffline Survey Preview,R_c,1,1\nSynthetic,R_d,1,1",
        {},
        {"x": [4, 6], "y": [5, 7]},
    ),
    "another language": (
        qualtrics("0,R_a,4,5", wording="Type de réponse,ID de réponse"),
        {},
        {"x": [4], "y": [5]},
    ),
    "no row of import ids": ("ResponseId,x\nID de réponse,Q?\nR_a,4\n", {}, {"x": [4]}),
    "the legacy format": ("V1,V7,x,\nResponseID,Status,Q?,\nR_a,0,4,\nR_b,1,9,\n", {}, {"x": [4]}),
    "labels": (
        qualtrics("0,R_a,never,Often", "0,R_b,Rarely,"),
        {"options": "Never,Rarely,Often"},
        {"x": [1, 2], "y": [3]},
    ),
    "labels on a scale": (
        qualtrics("0,R_a,No,Maybe"),
        {"options": "No,Maybe,Yes", "scale": (-1, 1)},
        {"x": [-1], "y": [0]},
    ),
    "labelled ends": (
        "Timestamp,x,y\n10:00,7 - Certain,Not at all (1)\n10:05,3,1 = no way\n",
        {},
        {"x": [3, 7], "y": [1, 1]},
    ),
    "recoded rows": (
        "ResponseId,M_1,M_2\nResponse ID,a,b\n"
        + import_ids("_recordId", "QID2_4", "QID2_6")
        + "R_a,2,8",
        {},
        {"M_4": [2], "M_6": [8]},
    ),
    "a question in two branches": (
        qualtrics("0,R_a,4,", "0,R_b,,6", header="x,x"),
        {},
        {"x": [4, 6]},
    ),
    "decimal commas": (qualtrics('0,R_a,"1,5","6,5"'), {}, {"x": [1.5], "y": [6.5]}),
    "R's headers": ('"","subject","sea.bird","X7"\n"1","p",4,5\n', {}, {"sea-bird": [4], "7": [5]}),
    "R's empty ids": ("subject,id,response\np,NA,NA\np,x,4\n", {}, {"x": [4]}),
    "a Likert question": (
        'trial_type,subject,id,response\nsurvey-likert,p,x,"{""how"":0}"\n'
        'survey-likert,p,y,"{""how"":""""}"\n',
        {},
        {"x": [0]},
    ),
    "jsPsych 6's pages": (
        'trial_type,subject,responses\nsurvey-text,p,"{""age"":""31"",""job"":""vet""}"\n'
        'survey-likert,p,"{""x"":3,""y"":1}"\n',
        {},
        {"x": [3], "y": [1]},
    ),
    "one question of two": (
        'trial_type,subject,id,response\nsurvey-likert,p,x,"{""likely"":3,""sure"":1}"\n',
        {"value": "likely"},
        {"x": [3]},
    ),
    "instructions": (
        "trial_type,subject,stimulus,response\nhtml-button-response,p,Welcome,0\n"
        "html-slider-response,p,<p>Move it left</p>,2\nhtml-slider-response,p,x,40\n",
        {},
        {"x": [40]},
    ),
    "a key that starts the trial": (
        "participant,id,go.keys,scale.rating,loop.scale.rating\np,x,return,4,4\np,y,,None,None\n",
        {},
        {"x": [4]},
    ),
    "two routines": (
        "participant,id,first.response,second.keys\np,x,4,\np,y,,['5']\n",
        {},
        {"x": [4], "y": [5]},
    ),
    "events": (
        "Participant Private ID,Response Type,item,Response\n9000001,info,x,0\n"
        "9000001,response,x,6\nEND OF FILE,,,\n",
        {"where": "response type=Response"},
        {"x": [6]},
    ),
    "practice": (
        "subject,phase,id,value\np,practice,p1,1\np,check,p2,1\np,test,x,4\n",
        {"where": ["phase!=practice", "phase!=check"]},
        {"x": [4]},
    ),
}
REFUSED = {
    "two ticks": (qualtrics('0,R_a,"2,4",5'), {}, "two ticks"),
    "three ticks": (qualtrics('0,R_a,"2,4,5",5'), {}, "not a number"),
    "another code": (qualtrics("0,R_a,4,999", "0,R_b,3,2"), {}, "row 4, column 'y': 999 may be"),
    "a negative code": (qualtrics("0,R_a,4,-9", "0,R_b,3,2"), {}, "-9 may be a code"),
    "-99 among negatives": (qualtrics("0,R_a,-99,-60"), {}, "-99 may be a code"),
    "outside the scale": (
        qualtrics("0,R_a,4,8"),
        {"scale": (1, 7)},
        "outside the scale from 1 to 7",
    ),
    "no opinion": (qualtrics("0,R_a,4,8 (don't know)"), {}, "--missing"),
    "labels in no order": (qualtrics("0,R_a,Never,Often"), {}, "--options"),
    "a label that is not listed": (qualtrics("0,R_a,No,2"), {"options": "No,Yes"}, "not among"),
    "rows in another order": (
        "ResponseId,M_4,M_6\nResponse ID,a,b\n"
        + import_ids("_recordId", "QID2_6", "QID2_4")
        + "R_a,2,8",
        {},
        "could mean either",
    ),
    "no participant": ("participant,id,value\nNA,x,4\n", {}, "participant is missing"),
    "an id that was not filled in": ("pid,x\n{{%PROLIFIC_PID%}},4\n", {}, "participant is missing"),
    "a long table of nobody": ("id,value\nx,4\n", {}, "--participant"),
    "several logs of nobody": (
        "trial_type,trial_index,id,response\na,1,x,4\na,2,y,4\na,1,x,5\n",
        {},
        "--participant",
    ),
    "a mistyped id": ("trial_type,subject,id,response\na,p,x,4\na,p,z,4\n", {}, "no id 'z'"),
    "two questions": (
        'trial_type,subject,id,response\nsurvey-likert,p,x,"{""likely"":3,""sure"":1}"\n',
        {},
        "--value",
    ),
    "events": (
        "Participant Private ID,Zone Type,item,Response\n9000001,timer,x,0\n9000001,slider,x,6\n",
        {},
        "--where 'Zone Type=VALUE'",
    ),
    "a choice and a confidence": ("subject,id,a.keys,b.response\np,x,f,2\n", {}, "--value"),
}


@pytest.mark.parametrize(("text", "options", "expected"), READ.values(), ids=READ)
def test_a_file_gives_its_answers(study, file, text, options, expected):
    store.import_responses(study, file(text), "s", **options)
    assert answers(study) == expected
    assert not store.import_responses(study, file(text), "s", **options).changed


@pytest.mark.parametrize(("text", "options", "message"), REFUSED.values(), ids=REFUSED)
def test_an_unclear_file_is_refused_with_its_cause(study, file, text, options, message):
    with pytest.raises(InputError, match=message):
        store.import_responses(study, file(text), "s", **options)
    assert count(study, "response_history") == 0


def test_buttons_count_from_zero_and_keys_from_one(db, file):
    store.import_arguments(db, file(CHOICES), "s")
    old = "subject,id,button_pressed\np,c,0\n"
    new = (
        "trial_type,subject,id,response\nhtml-button-response,q,c,2\nhtml-keyboard-response,q,d,2\n"
    )
    store.import_responses(db, [file(old, "old.csv"), file(new)], "s")
    assert answers(db) == {"c": [1, 3], "d": [2]}


def test_times_are_in_milliseconds_and_trials_keep_their_numbers(study, file):
    texts = [
        "participant,id,loop.thisN,s.response,s.rt,date\np,y,0,4,1.25,today\np,x,1,5,None,today\n",
        "trial_type,subject,trial_index,id,response,rt\na,q,6,x,6,830\n",
        "ResponseId,x,x_timer_Page Submit\nR_a,7,2.5\n",
    ]
    summary = store.import_responses(study, [file(t, f"{n}.csv") for n, t in enumerate(texts)], "s")
    assert study.rows("SELECT value, rt, trial FROM responses ORDER BY 1") == [
        (4, 1250, 0),
        (5, None, 1),
        (6, 830, 6),
        (7, 2500, None),
    ]
    assert "other columns (date, trial_type)" in str(summary)


def test_a_log_of_uploads_counts_one_that_was_sent_twice_once(study, file):
    uploads = [[{"participant": p, "id": id, "value": 4, "rt": 9} for id in "xy"] for p in "ppq"]
    store.import_responses(study, file("\n".join(map(json.dumps, uploads)), "log.jsonl"), "s")
    assert answers(study) == {"x": [4, 4], "y": [4, 4]}


def test_each_log_without_an_id_is_one_person(study, file):
    logs = [
        [{"trial_type": "survey-likert", "response": {"x": 4, "y": 2}, "rt": rt}] for rt in (5, 6)
    ]
    files = [file(json.dumps(log), f"{n}.json") for n, log in enumerate(logs)]
    store.import_responses(study, files[0], "s")
    store.import_responses(study, files, "s")
    assert (count(study, "participants"), count(study, "responses")) == (2, 4)


def test_rows_without_an_id_are_people_however_often_they_are_imported(study, file):
    rows = ["10:01,4,5", "10:02,4,5", "10:03,1,2", "10:04,4,5"]
    for some in (rows[:3], rows[::-1], rows):
        store.import_responses(study, file("\n".join(["Timestamp,x,y", *some])), "s")
    assert answers(study)["x"] == [1, 4, 4, 4]
    resaved = file("\n".join(["Timestamp,x,y", *(f"2026 {row}" for row in rows)]))
    with pytest.raises(InputError, match="stored already"):
        store.import_responses(study, resaved, "s")
    store.import_responses(study, resaved, "s", relabel=True)
    assert count(study, "participants") == 4


@pytest.mark.parametrize(
    "cell", ["['sea bird', \"cow's\"]", 'c("sea bird", "cow\'s")', "[sea bird, cow's]"]
)
def test_a_printed_list_of_premises_gives_its_names(db, cell):
    store.import_arguments(db, pd.DataFrame({"premises": [cell], "conclusion": "['eel']"}), "s")
    assert db.row("SELECT premise_list, conclusion FROM stimuli") == (["sea bird", "cow's"], "eel")


def test_minus_99_is_no_mean_rating(db):
    store.import_arguments(db, arguments("a -> b", "a -> c", rating=[-99, 4]), "s")
    assert db.column("SELECT human FROM stimuli ORDER BY position") == [None, 4]


def test_norms_leave_descriptions_out_and_take_other_headers(db, file):
    wide = "item,kind,flies,swims\nbat,a mammal,3,-99\neel,fish,0,2\n"
    assert "other columns (kind)" in str(store.import_norms(db, file(wide), "wide"))
    long = "target,property,people,rank\nbat,flies,3,1\neel,swims,2,1\n"
    store.import_norms(db, file(long), "long", item="target", feature="property", value="people")
    assert store.table(db, "vectors", "wide").equals(store.table(db, "vectors", "long"))
    with pytest.raises(InputError, match="not a number"):
        store.import_norms(db, file("item,flies,swims\nbat,1,\neel,0,x\n"), "ticks")


@pytest.mark.parametrize("rows", ["9,2,3\n2,9,4\n3,4,9", ",,\n2,,\n3,4,", ",2,3\n,,4\n,,"])
def test_a_matrix_of_similarities_needs_no_row_names(db, file, rows):
    store.import_similarities(db, file("bat,eel,ant\n" + rows), "s", scale=9)
    matrix = store.table(db, "vectors", "s").set_index("item")
    assert [matrix.at[a, b] for a, b in [("bat", "eel"), ("ant", "bat"), ("eel", "ant")]] == [
        2,
        3,
        4,
    ]


@given(
    st.lists(st.integers(-(10**10), 10**10), min_size=1), st.sampled_from([",.", ".,", " ,", "'."])
)
def test_grouped_digits_are_read(cents, marks):
    numbers = [cent / 100 for cent in cents]
    cells = [f"{n:,.2f}".translate(str.maketrans(",.", marks)) for n in numbers]
    assert list(read_table(pd.DataFrame({"n": cells}), "n").numbers(0)) == numbers


@pytest.mark.parametrize(
    "text",
    [
        "wings,fur,item\n2.5,0,heron\n0,1,otter\n",
        "```csv\nitem,wings,fur\nheron,2.5,0\notter,0,1\n```\n",
        "item,wings,fur\nheron,\uff12\uff0e\uff15,0\notter,0,1\n",
    ],
)
def test_norms_with_the_item_last_in_a_fence_or_in_wide_digits(db, file, text):
    store.import_norms(db, file(text), "n")
    assert store.table(db, "vectors", "n").to_numpy().tolist() == [
        ["heron", 2.5, 0],
        ["otter", 0, 1],
    ]
