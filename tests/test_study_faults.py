"""A crowd answers while the collector and Postgres are killed. `FAULT_KILLS=20` is the long run."""

import os
import random
import time
from concurrent.futures import ThreadPoolExecutor

import requests

from inductdb import store

from .helpers import arguments, free_port, wait_for
from .participants import Participant, links
from .test_faults import kill_database

KILLS = int(os.environ.get("FAULT_KILLS", 4))
PEOPLE, TRIALS = 25 * KILLS, 10


class Persistent(Participant):
    """As the page does, it sends each message until it gets the collector's reply."""

    def post(self, action, **message):
        def reply():
            try:
                return super(Persistent, self).post(action, **message)
            except requests.RequestException:
                time.sleep(1 + 2 * random.random())

        return wait_for(reply, 600)


def take_part(link, n, trials):
    """Returns the answers that were acknowledged. A reaction time tells whose they are."""
    person, given = Persistent(link, f"person {n}"), []
    for row in person.rows[:trials]:
        value = random.randint(0, 100)
        assert person.answer(row, value, rt=n) == "stored"
        given.append((n, row, value))
    return given


def test_no_acknowledged_answer_is_lost_or_doubled_whatever_is_killed(spawn, monkeypatch, tmp_path):
    monkeypatch.setenv("INDUCTDB_HOME", str(tmp_path))  # A server of its own, with fsync on.
    db = store.connect()
    store.import_arguments(db, arguments(*(f"cow -> thing {n}" for n in range(50))), "set")
    design = {"name": "s", "sets": "set", "trials": TRIALS, "checks": 0, "participants": PEOPLE}
    store.create_study(db, design | {"arms": {"a": {}, "b": {}, "c": {}}})
    port = free_port()
    link = links(db, f"http://127.0.0.1:{port}")["participants"]
    server, dropouts = (
        spawn("study", "serve", "--port", port),
        random.sample(range(PEOPLE), PEOPLE // 5),
    )
    lengths = [random.randrange(TRIALS) if n in dropouts else TRIALS for n in range(PEOPLE)]

    def stored():
        return db.value("SELECT count(*) FROM store.set_responses")

    try:
        with ThreadPoolExecutor(PEOPLE) as crowd:
            results = [crowd.submit(take_part, link, n, lengths[n]) for n in range(PEOPLE)]
            for kill in range(KILLS):
                wait_for(lambda: stored() >= sum(lengths) * (kill + 1) / (KILLS + 2))  # noqa: B023
                if kill % 2:
                    kill_database(db)
                else:
                    server.kill()
                    server.wait()
                    server = spawn("study", "serve", "--port", port)
            acknowledged = [answer for result in results for answer in result.result()]
            db.execute("UPDATE store.sessions SET seen_at = seen_at - interval '1 hour'")
            more = [crowd.submit(take_part, link, PEOPLE + n, TRIALS) for n in dropouts]
            acknowledged += [answer for result in more for answer in result.result()]

        assert sorted(db.rows("SELECT rt, position, value FROM responses")) == sorted(acknowledged)
        status = store.study_status(db, "s")
        assert (status["finished"].sum(), status["timed_out"].sum()) == (PEOPLE, len(dropouts))
        assert status["finished"].max() - status["finished"].min() <= 1
    finally:
        server.kill()
        db.server.stop()
