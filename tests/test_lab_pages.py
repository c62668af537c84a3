"""A real `inductdb serve` for a lab, where each person signs in with their Postgres login."""

import http.client
import io
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit
from uuid import uuid4

import pandas as pd
import psutil
import pytest
import requests

from inductdb import store, web, workers
from inductdb.store import limits

from .helpers import arguments, count, wait_for
from .visiting import Visitor, cells, link_of

pytestmark = pytest.mark.xdist_group("lab pages")
GOOD = "premises,conclusion,rating\nrobin,crow,5\ncow,crow,2\n"
MARKUP = "<img src=x onerror=alert(1)>\"'"


@pytest.fixture(scope="module")
def lab(new_store, tmp_path_factory):
    """The server has no login of its own. Postgres asks for the password of any called web-..."""
    rules = Path(os.environ["INDUCTDB_HOME"], "postgres/data/pg_hba.conf")
    rules.write_text(f"local all /^web- scram-sha-256\n{rules.read_text()}")
    with new_store() as db:
        db.execute("SELECT pg_reload_conf()")
        store.import_starter(db)
        workers.score(db, "starter", "overlap")
        log = (folder := tmp_path_factory.mktemp("lab")) / "log"
        own = {"INDUCTDB_URL": db.url.replace("//inductdb@", "//"), "TMPDIR": str(folder)}
        command = [Path(sys.executable).with_name("inductdb"), "serve", "--port", "0", "--sign-in"]
        with (
            log.open("w") as file,
            subprocess.Popen(command, stdout=file, stderr=file, env=os.environ | own) as server,
        ):
            server.log = log
            try:
                yield SimpleNamespace(db=db, link=link_of(server), folder=folder, pid=server.pid)
            finally:
                server.terminate()
        assert "Traceback" not in log.read_text()
        assert not list(folder.glob("inductdb-*")), "an upload outlived the server"


@pytest.fixture(scope="module")
def visitor(lab):
    def signed_in(role="member"):
        one = Visitor(lab.link)
        one.login = f"web-{uuid4().hex[:8]}"
        one.password = store.add_user(lab.db, one.login, role, "p@ss @/ \u00e9'&=%")
        one.welcome = one.sign_in(one.login, one.password)
        return one

    return signed_in


@pytest.fixture(scope="module")
def member(visitor):
    """Tests share one where they can, since each login gets its own helper process."""
    return visitor()


def contents(db):
    tables = "entries arguments set_responses predictions labels jobs matrices".split()
    return [count(db, f"store.{table}") for table in tables]


def test_a_reader_reads_and_cannot_write(lab, visitor):
    store.create_study(lab.db, {"name": "online", "sets": "starter", "consent": "Go on?"})
    reader, before = visitor("reader"), contents(lab.db)
    assert "robin" in cells(reader.get("/sets/starter/arguments"), "premises")
    assert len(cells(reader.get("/try?argument=robin->crow"), "score")) == 5
    assert "Nobody has started" in reader.get("/studies/online").words
    assert "may only read" in reader.get("/upload").words
    preview = reader.upload(GOOD)
    refused = [
        preview,
        reader.submit(preview.url, kind="arguments", name="new", do="store"),
        reader.submit("/generate", effect="similarity", name="new"),
        reader.submit("/sets/starter/score", kind="scm", space="starter"),
        reader.submit("/jobs/1/cancel"),
        reader.submit("/jobs/1/retry"),
    ]
    assert [(page.status_code, "The database refused" in page.words) for page in refused] == [
        (403, True)
    ] * 6
    assert contents(lab.db) == before


def test_a_member_can_do_what_postgres_allows_and_no_more(lab, visitor):
    first, second = visitor(), visitor()
    preview = first.upload(GOOD, "mine.csv")
    assert second.get(preview.url).status_code == 404
    assert "Stored set mine@1" in first.press(preview, "Store it").words
    assert cells(second.get("/sets/mine/versions"), "owner") == [first.login]
    first.submit("/sets/mine/score", kind="context", space="starter")
    job, before = store.list_jobs(lab.db)["job"].max(), contents(lab.db)
    answers = second.upload("participant,id,value\na,0,3\n", kind="responses", set="mine")
    refused = [
        second.upload(GOOD + "owl,crow,4\n", "mine.csv"),
        answers,
        second.submit(answers.url, kind="responses", stimulus_set="mine", do="store"),
        second.submit("/generate", effect="similarity", name="mine", replace="yes"),
        second.submit(f"/jobs/{job}/cancel"),
    ]
    assert [page.status_code for page in refused] == [403] * 5
    assert second.submit("/sets/mine/score", model="llm:model=/", picked="yes").status_code == 404
    assert contents(lab.db) == before and "cancelled" not in set(store.list_jobs(lab.db)["state"])

    store.add_user(lab.db, first.login, "reader", first.password, update=True)
    assert first.upload(GOOD, "more.csv").status_code == 403
    store.add_user(lab.db, first.login, "reader", update=True)
    assert first.get("/").soup.h1.text == "Sign in"


def test_signing_in_takes_the_right_password_of_a_login_that_may_read(lab, visitor):
    member, stranger = visitor(), Visitor(lab.link)
    assert member.welcome.status_code == 200 and "starter" in member.welcome.words
    assert "may not read" in visitor("worker").welcome.words
    assert "without a password" in stranger.sign_in("inductdb", "anything").words
    for password in ("", "\0", "wrong"):
        assert "do not go together" in stranger.sign_in(member.login, password).words
    for path in ("/", "/?token=", "/sets/starter/download/rows.csv", "/working/1"):
        assert stranger.get(path).status_code == 401
    assert stranger.post("/generate", data={"effect": "similarity"}).status_code == 403
    sent_on = stranger.sign_in(member.login, member.password, then="//elsewhere.example/\\x")
    assert sent_on.url.startswith(lab.link)
    assert "HttpOnly" in sent_on.history[0].headers["set-cookie"]

    cookies = member.cookies.copy()
    assert member.submit("/sign-out").status_code == 401
    assert member.get("/", cookies=cookies).status_code == 401


def test_repeated_wrong_passwords_are_slowed_down(lab, visitor):
    member, guesser = visitor(), Visitor(lab.link)
    guesser.headers["X-Forwarded-For"] = "192.0.2.1"  # As a proxy on this machine would say.
    codes = [guesser.sign_in(member.login, "guess").status_code for _ in range(11)]
    assert codes[:5] == [401] * 5 and 429 in codes  # The count starts again each minute.


def test_another_site_is_refused(lab, member):
    before = contents(lab.db)
    page = member.get("/")
    assert "default-src 'none'" in page.headers["content-security-policy"]
    assert "unsafe" not in page.headers["content-security-policy"]
    for host in ("elsewhere.example", "127.0.0.1.elsewhere.example:80", "192.0.2.1", ""):
        assert member.get("/", headers={"Host": host}).status_code == 400
    script = {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "script"}
    assert member.get("/leaderboard", headers=script).status_code == 403
    token = page.soup.find("input", {"name": "form_token"})["value"]
    form = {"effect": "similarity", "name": "forged", "form_token": token}
    for origin in ("http://elsewhere.example", "http://127.0.0.1:1", "null"):
        for path in ("/generate", "/sign-in"):
            assert member.post(path, data=form, headers={"Origin": origin}).status_code == 403
    assert member.post("/generate", data=form | {"form_token": "\u00e9"}).status_code == 403
    assert contents(lab.db) == before
    assert member.post("/generate", data=form, headers={"Origin": lab.link}).status_code == 200


def test_markup_shows_as_text(lab, member):
    items = [MARKUP, "a", "b", "c"]
    norms = pd.DataFrame({"item": items, MARKUP: [1, 1, 1, 0], "other": [0, 1, 2, 1]})
    store.import_norms(lab.db, norms, "marked")
    table = arguments(
        *(f"{item} -> a" for item in items), rating=[1, 4, 3, 2], group=["high", "low"] * 2
    )
    table[MARKUP] = table["effect"] = MARKUP
    preview = member.upload(table.to_csv(index=False), f"{MARKUP[:-2]}.csv")
    pages = [preview, member.press(preview, "again", name=MARKUP)]
    member.press(preview, "Store it", name="marked")
    workers.score(lab.db, "marked", "overlap:space=marked")
    store.import_predictions(lab.db, pd.DataFrame({"id": range(4), MARKUP: [1, 3, 2, 5]}), "marked")
    pages += [
        member.get("/sets/marked"),
        member.get("/sets/marked/arguments", params={"sort": MARKUP, "search": MARKUP}),
        member.get("/sets/marked/versions"),
        member.get("/show/space?name=marked"),
        member.get("/item?name=a&space=marked"),
        member.get("/search?q=img"),
        member.get("/try", params={"argument": f"{MARKUP} -> a", "space": "marked"}),
        member.get(f"/sets/{MARKUP}"),
    ]
    # No command takes such a name for a set, but a member could store one with SQL.
    lab.db.execute(
        "UPDATE store.entries SET name = %s WHERE (kind, name) = ('set', 'marked')", [MARKUP]
    )
    pages += [member.get("/"), member.get(f"/sets/{MARKUP}/arguments")]
    assert [page.status_code for page in pages] == [200, 400, *[200] * 7, 404, 200, 200]
    for page in pages:
        assert MARKUP[:-2] in page.words and not page.soup.select("[onerror]"), page.url


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", b""),
        ("a.csv", b"premises,conclusion,rating\nrobin,crow,5\ncow,crow,high\n"),
        ("a.csv", b'premises,conclusion\n"robin,crow\n'),
        ("a.xlsx", b"PK\x03\x04 and no more"),
        ("a.csv", b"premises,conclusion\n" + b"x" * 300 + b",crow\n"),
    ],
)
def test_a_bad_upload_gets_the_commands_message_and_stores_nothing(
    lab, member, tmp_path, name, content
):
    (path := tmp_path / name).write_bytes(content)
    with pytest.raises(store.InductDBError) as refusal:
        store.import_arguments(lab.db, path, "a")
    before = contents(lab.db)
    preview = member.upload(content, f"../../{name}")
    for page in (preview, member.submit(preview.url, kind="arguments", name="a", do="store")):
        assert (page.status_code, page.soup.select_one(".error").text) == (400, str(refusal.value))
    assert contents(lab.db) == before


def test_an_upload_past_the_limit_is_refused_before_it_has_arrived(lab, visitor, tmp_path):
    with (path := tmp_path / "huge.csv").open("wb") as file:
        file.truncate(2 * limits.FILE_BYTES)
    with pytest.raises(store.InductDBError) as refusal:
        store.import_arguments(lab.db, path, "huge")
    headers = {
        "Cookie": "=".join(visitor().cookies.items()[0]),
        "Content-Type": "multipart/form-data; boundary=b",
        "Content-Length": str(2 * limits.FILE_BYTES),
    }
    connection = http.client.HTTPConnection(urlsplit(lab.link).netloc)
    connection.request("POST", "/upload", "--b", headers)
    reply = connection.getresponse()
    message = str(refusal.value).replace("huge.csv", "the upload")
    assert reply.status == 413 and message in reply.read().decode()


def test_a_preview_stores_nothing_and_the_file_goes_once_it_is_stored(lab, member):
    files = [("file", (f"{who}.csv", f"who,id,value,story\n{who},0,3,gene\n")) for who in "ab"]
    member.press(member.upload(GOOD, "rated.csv"), "Store it")
    before = contents(lab.db)
    unread = member.submit("/upload", files, kind="responses", set="rated")
    preview = member.press(unread, "again", participant="who", factors="story", scale="1 to 7")
    assert cells(preview, "factors") == ['{"story": "gene"}'] * 2
    assert "a.csv b.csv --set rated --participant who --factor story --scale 1 7" in preview.words
    assert contents(lab.db) == before and list(lab.folder.glob("*/*/*/b.csv"))
    assert "2 responses, 2 participants" in member.press(preview, "Store it").words
    assert not list(lab.folder.glob("*/*/*/b.csv"))
    download = member.get("/sets/rated/download/rows.csv?sort=human")
    assert list(pd.read_csv(io.BytesIO(download.content))["human"]) == [2, 3]


def test_models_that_do_not_suit_a_space_are_left_out_with_the_reason(lab, member):
    pairs = {
        "item 1": ["robin", "cow", "cow"],
        "item 2": ["crow", "crow", "robin"],
        "value": [0.9, 0.2, 0.1],
    }
    store.import_similarities(lab.db, pd.DataFrame(pairs), "likeness")
    form = member.press(member.upload(GOOD, "pairs.csv"), "Store it")
    page = member.press(form, "Score it", space="likeness")
    assert "overlap:space=likeness,taxonomy=starter is left out" in page.words
    assert "scm:space=likeness" in store.set_rows(lab.db, "pairs")


def test_a_labs_own_columns_norms_and_categories_need_no_editing(lab, member):
    norms = "item,tall,red\noak,1,0\nelm,1,0.2\nrose,0.1,1\n"
    member.press(member.upload(norms, "plant norms.csv", "norms"), "Store it")
    kinds = "item,category\noak,tree\nelm,tree\nrose,flower\n"
    member.press(member.upload(kinds, "plant kinds.csv", "categories"), "Store it")
    unread = member.upload("Given,Target,Mean\noak,tree,5\nrose,flower,4\n", "plants.csv")
    preview = member.press(unread, "again", premises="Given", conclusion="Target", rating="Mean")
    assert "Read it again" in preview.soup.main.button.text, "Enter must not store it"
    member.press(member.press(preview, "Store it"), "Score it")
    assert store.set_rows(lab.db, "plants").filter(like="scm:").count().item() == 2
    tried = member.get("/try", params={"argument": "oak -> tree", "space": "plant norms"})
    assert all(cells(tried, "score")) and "name=tree" not in tried.text

    refused = member.submit("/generate", effect="similarity", name="plants")
    assert "already has a set" in refused.words and len(store.versions(lab.db, "plants")) == 1


def test_a_slow_page_shows_progress_and_others_go_on(lab, member):
    with lab.db.transaction():
        lab.db.execute("LOCK store.workers")
        waiting = requests.get(f"{lab.link}/jobs", cookies=member.cookies)
        assert waiting.status_code == 202 and "<progress" in waiting.text
        assert member.get("/sets/starter/versions").status_code == 200
    assert "Workers" in member.get("/jobs").words


def test_a_helper_that_is_killed_costs_one_page(lab, member):
    server = psutil.Process(lab.pid)
    with lab.db.transaction():
        lab.db.execute("LOCK store.vectors")
        requests.get(f"{lab.link}/item?name=robin", cookies=member.cookies)
        stuck = "pg_locks WHERE NOT granted AND relation = 'store.vectors'::regclass"
        wait_for(lambda: count(lab.db, stuck))
        for helper in server.children():
            helper.kill()
    assert "The work stopped" in member.get("/item?name=robin").words
    assert "crow" in cells(member.get("/item?name=robin"), "item")


def test_a_helper_works_for_one_login(lab, visitor):
    def helpers_after(one):
        one.get("/item?name=robin")
        return set(psutil.Process(lab.pid).children())

    first, second = visitor(), visitor("reader")
    before = helpers_after(first)
    assert helpers_after(first) <= before and helpers_after(second) - before


def test_the_embedded_store_is_not_shared(server):
    with pytest.raises(store.InductDBError, match="for this machine alone"):
        web.serve(store.Database(home=os.environ["INDUCTDB_HOME"]), sign_in=True)
