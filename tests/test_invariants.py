"""Two members do random things to one store. After each, what must always hold is checked.

The store is compared with a ledger that is kept here in plain Python, and its scores with the
formulas. `INVARIANT_MINUTES=20` is the long version, which goes on with new seeds for that long.
"""

import os
import time
from collections import Counter, defaultdict
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import numpy as np
import pandas as pd
import psycopg
import pytest
from hypothesis import Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)
from pytest import approx

from inductdb import store, workers
from inductdb.store.errors import InductDBError
from inductdb.workers.modelling.specs import parse

from .helpers import everything

MINUTES = float(os.environ.get("INVARIANT_MINUTES", 0))
ITEMS = ["ant", "bee", "cat", "dog", "eel", "fox"]
REFUSED = (InductDBError, psycopg.errors.InsufficientPrivilege)
ACTIONS = {
    "add set",
    "respond",
    "exclude",
    "predict",
    "score",
    "fit",
    "remove",
    "back up",
    "restore",
}
PEOPLE, ROWS = "pqr", 12

users, seeds = st.integers(0, 1), st.integers(0, 2)
sets, spaces, fits = (st.sampled_from(names) for names in (["s", "t"], ["v", "w"], ["f", "g"]))
versions = st.none() | st.integers(0, 5)
some_rows = st.sampled_from([range(ROWS), range(4), range(2, 8), range(ROWS - 1, -1, -1), [0]])
specs = st.sampled_from(
    [
        *("overlap", "overlap:space=w", "overlap:space=v@1", "overlap:taxonomy="),
        *("scm", "scm:alpha=0.2", "scm:space=w,taxonomy=y", "f", "g"),
    ]
)


def argument(id, variant):
    """Variants agree on the first rows, and differ on the rest."""
    shift = variant * (id >= 3)
    premises = ITEMS[id % 6], *[ITEMS[(id + 3) % 6]] * (id >= 6)
    return premises, "kind0" if id == 5 + variant else ITEMS[(id + 1 + shift) % 6]


def number(*key):
    """A value that belongs to this key alone, so that it shows where it has strayed."""
    return float(np.random.default_rng(list(repr(key).encode())).integers(10**6))


def formula(kind, alpha, vectors, categories, premises, conclusion):
    """Overlap and SCM from their definitions. None where there is no score."""
    members = {c: [i for i in items if i in vectors] for c, items in categories.items()}
    rows = vectors | {c: np.mean([vectors[i] for i in m], 0) for c, m in members.items() if m}
    if not {*premises, conclusion} <= rows.keys():
        return None

    def cosine(a, b):
        return a @ b / np.linalg.norm(a) / np.linalg.norm(b)

    def nearest(item):
        return max(cosine(rows[premise], rows[item]) for premise in premises)

    if kind == "overlap":
        return cosine(sum(rows[premise] for premise in premises), rows[conclusion])
    holding = [m for c, m in members.items() if {*premises, conclusion} <= {c, *m}]
    covered = holding[0] if holding else [item for m in members.values() for item in m]
    similarity = np.mean([nearest(item) for item in members.get(conclusion, [conclusion])])
    return alpha * similarity + (1 - alpha) * np.mean([nearest(item) for item in covered])


@dataclass
class Study:
    """What one set's name should hold. A row is its id with its argument."""

    answers: dict = field(default_factory=dict)
    """From participant and row to the earliest version that the answer was imported for."""
    excluded: set = field(default_factory=set)
    removed: set = field(default_factory=set)
    predicted: dict = field(default_factory=lambda: defaultdict(dict))
    """For each version, the imported score of each row."""


class Lab(RuleBasedStateMachine):
    """The fixture `lab` adds `new_store`, the members' `logins` and a `tally` of what was done."""

    def __init__(self):
        super().__init__()
        self.cleanup = ExitStack()
        self.folder = Path(self.cleanup.enter_context(TemporaryDirectory()))
        self.contents = defaultdict(list)  # From kind and name to each version's content.
        self.owners, self.studies = {}, defaultdict(Study)
        self.evaluations, self.backups = {}, {}
        self.scored, self.owed = set(), set()  # A set is owed its scores that were withdrawn.
        self.open()

    def open(self):
        self.admin = self.cleanup.enter_context(self.new_store())
        addresses = (self.admin.url.replace("//inductdb@", f"//{name}@") for name in self.logins)
        self.members = [self.cleanup.enter_context(store.Database(url)) for url in addresses]

    def teardown(self):
        self.cleanup.close()

    def attempt(self, what, action):
        """The action's result, or None if it is refused. A refusal must change nothing."""
        before = everything(self.admin)
        try:
            result = action()
        except REFUSED:
            self.tally[f"{what} refused"] += 1
            assert everything(self.admin) == before
            return None
        self.tally[what] += 1
        return result

    def add(self, user, kind, name, content, action):
        """Import or generate a version. It goes through just when the name is the user's."""
        allowed = self.owners.get((kind, name), user) == user
        summary = self.attempt(f"add {kind}", lambda: action(self.members[user]))
        if summary and summary.changed:
            assert allowed
            self.owners[kind, name] = user
            self.contents[kind, name].append(content(summary) if callable(content) else content)
            assert summary.entry.version == len(self.contents[kind, name])
            self.evaluations.clear()
            if kind == "set":
                self.carry_predictions(name)
        assert summary or not allowed or callable(content)

    def content(self, kind, reference):
        name, _, version = reference.partition("@")
        return self.contents[kind, name][int(version or 0) - 1]

    def default(self, kind):
        return next((name for of_kind, name in self.owners if of_kind == kind), "")

    def pick(self, name, version):
        """The owner's connection, a reference to some version of a set, and that version."""
        newest = len(self.contents["set", name])
        chosen = newest if version is None else 1 + version % newest
        reference = name if version is None else f"{name}@{chosen}"
        return self.members[self.owners["set", name]], reference, chosen

    @initialize(user=users, taxonomies=st.sampled_from(["xy", "x", ""]))
    def begin(self, user, taxonomies):
        for variant, name in enumerate("vw"):
            self.import_norms((user + variant) % 2, name, variant)
        for variant, name in enumerate(taxonomies):
            self.import_categories(1 - user, name, variant)
        # Outside the ledger, and never changed, so that there is always something to fit to.
        pilot = self.table((id, argument(id, 1)) for id in range(ROWS))
        store.import_arguments(self.admin, pilot.assign(rating=np.arange(ROWS) % 5), "pilot")
        for name, variant in [("s", 0), ("t", 1)]:
            self.import_arguments((user + variant) % 2, name, variant, range(ROWS))
            self.import_responses(name, None, "pq", range(ROWS), None, False)
        self.exclude("t", "q", lift=False)

    @rule(user=users, name=spaces, variant=seeds)
    def import_norms(self, user, name, variant):
        values = np.random.default_rng(variant).integers(1, 9, (6, 4)).astype(float)
        vectors = dict(zip(ITEMS[: 6 - variant // 2], values, strict=False))
        table = pd.DataFrame(vectors, list("abcd")).T.rename_axis("item")
        self.add(user, "space", name, vectors, lambda db: store.import_norms(db, table, name))

    @rule(user=users, name=st.sampled_from("xy"), variant=st.integers(0, 1))
    def import_categories(self, user, name, variant):
        kinds = {"kind0": ITEMS[: 3 + variant], "kind1": ITEMS[3 + variant :]}
        table = pd.Series(kinds, name="item").explode().rename_axis("category").reset_index()
        self.add(user, "taxonomy", name, kinds, lambda db: store.import_categories(db, table, name))

    @rule(user=users, name=sets, variant=st.integers(0, 1), ids=some_rows)
    def import_arguments(self, user, name, variant, ids):
        rows = {str(id): argument(id, variant) for id in ids}
        table = self.table(rows.items())
        self.add(user, "set", name, rows, lambda db: store.import_arguments(db, table, name))

    @rule(user=users, name=sets, random=seeds)
    def generate(self, user, name, random):
        def rows(summary):
            query = "SELECT id, premise_list, conclusion FROM stimuli WHERE stimulus_set = %s"
            return {id: (tuple(p), c) for id, p, c in self.admin.rows(query, [name])}

        def action(db):
            return store.generate(db, "monotonicity-specific", name, n=ROWS, seed=random)

        self.add(user, "set", name, rows, action)

    def table(self, rows, **columns):
        cells = [(id, "; ".join(premises), conclusion) for id, (premises, conclusion) in rows]
        return pd.DataFrame(cells, columns=["id", "premises", "conclusion"]).assign(**columns)

    @rule(
        name=sets,
        version=versions,
        people=st.sampled_from(["p", "pq", "r"]),
        ids=some_rows,
        mark=st.sampled_from([None, None, True, False]),
        stated=st.booleans(),
    )
    def import_responses(self, name, version, people, ids, mark, stated):
        if ("set", name) not in self.owners:
            return
        db, reference, shown = self.pick(name, version)
        study, content = self.studies[name], self.content("set", f"{name}@{shown}")
        rows = [row for row in content.items() if int(row[0]) in ids]
        given = [(who, row) for who in people for row in rows]
        table = self.table([row for _, row in given], participant=[who for who, _ in given])
        table["value"] = [number(*answer) for answer in given]
        table = table if mark is None else table.assign(excluded=mark)
        # A file that states its arguments needs no version, and may go to any that it fits.
        reference = name if stated else reference
        table = table if stated else table.drop(columns=["premises", "conclusion"])
        summary = self.attempt("respond", lambda: store.import_responses(db, table, reference))
        assert summary or not rows or (version is None and not stated)
        if summary:
            self.evaluations.pop(name, None)
            given = [answer for answer in given if answer[0] not in study.removed]
            self.note_answers(name, summary.entry.version, given, mark)

    def note_answers(self, name, version, given, mark):
        study, here = self.studies[name], self.content("set", f"{name}@{version}").items()
        for who in {who for who, _ in given}:
            before = {answer for answer in study.answers if answer[0] == who}
            was_out = bool(before) and before <= study.excluded
            theirs, marked = {answer for answer in given if answer[0] == who}, set(study.excluded)
            for answer in theirs:
                study.answers[answer] = min(version, study.answers.get(answer, version))
            if mark is None:
                study.excluded |= theirs - before if was_out else set()
            else:
                study.excluded = study.excluded | theirs if mark else study.excluded - theirs
            in_version = {answer for answer in before | theirs if answer[1] in here}
            if study.excluded - marked and in_version <= study.excluded:
                study.excluded |= before
            if was_out and marked - study.excluded and not in_version & study.excluded:
                study.excluded -= before

    @rule(name=sets, version=versions, who=st.sampled_from(PEOPLE), mark=st.booleans())
    def exclude_by_file(self, name, version, who, mark):
        self.import_responses(name, version, who, range(ROWS), mark, False)

    @rule(name=sets, who=st.sampled_from(PEOPLE), lift=st.booleans())
    def exclude(self, name, who, lift):
        if ("set", name) in self.owners:
            db, study = self.pick(name, None)[0], self.studies[name]
            theirs = {answer for answer in study.answers if answer[0] == who}
            done = self.attempt("exclude", lambda: store.exclude(db, name, who, lift=lift))
            assert bool(done) == bool(theirs)
            study.excluded = study.excluded - theirs if lift else study.excluded | theirs
            self.evaluations.pop(name, None)

    @rule(name=sets, version=versions, ids=some_rows, run=seeds, stated=st.booleans())
    def import_predictions(self, name, version, ids, run, stated):
        if ("set", name) not in self.owners:
            return
        db, reference, shown = self.pick(name, version)
        rows = [row for row in self.content("set", f"{name}@{shown}").items() if int(row[0]) in ids]
        scores = {row: number(run, row) for row in rows}
        table = self.table(rows, theirs=list(scores.values()))
        table = table if stated else table[["id", "theirs"]]
        summary = self.attempt("predict", lambda: store.import_predictions(db, table, reference))
        if summary:
            self.evaluations.pop(name, None)
            shown, predicted = summary.entry.version, self.studies[name].predicted
            for later, content in list(enumerate(self.contents["set", name], 1))[shown - 1 :]:
                if there := {row: s for row, s in scores.items() if row in content.items()}:
                    predicted[later] |= there

    def carry_predictions(self, name):
        predicted, contents, carried = self.studies[name].predicted, self.contents["set", name], {}
        for row in contents[-1].items():
            having = [v for v in sorted(predicted) if row in contents[v - 1].items()]
            if having and row in predicted[having[-1]]:
                carried[row] = predicted[having[-1]][row]
        if carried:
            predicted[len(contents)] = carried

    @rule(user=users, name=sets, spec=specs)
    def score(self, user, name, spec):
        table = self.attempt("score", lambda: workers.score(self.members[user], name, spec))
        if table is not None:
            label = table["model"].item()
            query = "SELECT count(*) FROM scores WHERE (stimulus_set, model) = (%s, %s)"
            assert self.admin.value(query, [name, label]) == len(self.content("set", name))
            self.scored.add(name)
            for one in {name, *self.owed}:  # Work for any set can make up what is owed.
                self.evaluations.pop(one, None)

    @rule(user=users, name=fits, spec=st.sampled_from(["scm", "scm:space=w,taxonomy=y"]))
    def fit(self, user, name, spec):
        db = self.members[user]
        if (
            self.attempt(
                "fit", lambda: workers.fit(db, ["pilot", "s"], spec, name, by="n_premises")
            )
            is None
        ):
            return
        query = "SELECT details FROM store.newest WHERE (kind, name) = ('fit', %s)"
        ((part, _),) = db.value(query, [name])["parts"]
        given = parse(part)[1]
        read = [(kind, given[kind]) for kind in ("space", "taxonomy")]
        self.owners.setdefault(("fit", name), user)
        # What it reads is copied now, so that a later change under it would show.
        self.contents["fit", name].append(
            (float(given.get("alpha", 0.5)), *(self.content(*source) for source in read), read)
        )
        self.evaluations.clear()

    @rule(
        user=users,
        thing=st.sampled_from(
            [
                ("set", "t"),
                ("space", "v"),
                ("space", "w"),
                ("taxonomy", "x"),
                ("taxonomy", "y"),
                ("fit", "f"),
            ]
        ),
        withdrawn=st.booleans(),
    )
    def remove(self, user, thing, withdrawn):
        if withdrawn:  # Or else stored scores would stand in the way of most removals.
            for label in store.stored(self.admin, "models")["model"].unique():
                store.withdraw(self.admin, "model", label)
            self.owed |= self.scored
            self.evaluations.clear()
        if self.attempt("remove", lambda: store.remove(self.members[user], *thing)):
            assert self.owners.pop(thing) == user
            del self.contents[thing]
            fitted = (
                fit for (kind, _), all in self.contents.items() if kind == "fit" for fit in all
            )
            read = {
                (kind, source.partition("@")[0])
                for *_, sources in fitted
                for kind, source in sources
            }
            assert thing not in read
            self.studies.pop(thing[1], None)
            self.evaluations.clear()

    @rule(name=sets, who=st.sampled_from(PEOPLE))
    def remove_participant(self, name, who):
        if ("set", name) in self.owners:
            db, study = self.pick(name, None)[0], self.studies[name]
            if self.attempt("forget", lambda: store.remove_participant(db, name, who)) is not None:
                study.answers = {a: v for a, v in study.answers.items() if a[0] != who}
                study.excluded &= study.answers.keys()
                study.removed.add(who)
                self.evaluations.pop(name, None)

    @rule(file=st.sampled_from("ab"))
    def back_up(self, file):
        path, maker = self.folder / file, self.backups.get(file, self.admin)
        before = path.read_bytes() if path.exists() else None
        done = self.attempt("back up", lambda: store.backup(self.admin, path) or True)
        assert bool(done) == (self.admin is maker)
        if done:
            self.backups[file] = self.admin
        else:
            assert path.read_bytes() == before

    @rule(file=st.sampled_from("ab"))
    def move_to_a_new_store(self, file):
        (self.folder / file).unlink(missing_ok=True)
        store.backup(self.admin, self.folder / file)
        before, maker = everything(self.admin), self.admin
        self.open()
        store.restore(self.admin, self.folder / file)
        assert everything(self.admin) == before
        self.backups[file] = maker
        self.tally["restore"] += 1

    @invariant()
    def scores_are_what_their_labels_compute_now(self):
        query = "SELECT model, premise_list, conclusion, score FROM scores WHERE NOT imported"
        for label, premises, conclusion, score in self.admin.rows(query):
            kind, given = parse(label)
            if kind == "fitted":
                kind, (alpha, vectors, kinds, _) = "scm", self.content("fit", given["fit"])
            else:
                taxonomy = given.get("taxonomy", self.default("taxonomy"))
                kinds = self.content("taxonomy", taxonomy) if taxonomy else {}
                alpha, vectors = (
                    float(given.get("alpha", 0.5)),
                    self.content("space", given["space"]),
                )
            expected = formula(kind, alpha, vectors, kinds, premises, conclusion)
            assert score == approx(expected, abs=1e-5), label

    @invariant()
    def answers_and_exclusions_are_where_they_belong(self):
        query = "SELECT stimulus_set, set_version, id, value, excluded FROM response_history"
        found = defaultdict(list)
        for name, version, id, value, excluded in self.admin.rows(query):
            row, study = (id, self.content("set", f"{name}@{version}")[id]), self.studies[name]
            (answer,) = [(who, row) for who in PEOPLE if number(who, row) == value]
            assert answer in study.answers
            assert excluded == (answer in study.excluded), (name, version, answer)
            found[name, answer].append(version)
        for name, study in self.studies.items():
            for answer, since in study.answers.items():
                contents = list(enumerate(self.contents["set", name], 1))[since - 1 :]
                expected = [version for version, rows in contents if answer[1] in rows.items()]
                assert sorted(v for v in found[name, answer] if v >= since) == expected

    @invariant()
    def imported_scores_are_where_they_belong(self):
        rows = self.admin.rows(
            "SELECT stimulus_set, set_version, id, premise_list, conclusion, score"
            " FROM score_history WHERE imported AND model_current"
        )
        assert {(name, v, (id, (tuple(p), c))): s for name, v, id, p, c, s in rows} == {
            (name, version, row): score
            for name, study in self.studies.items()
            for version, scores in study.predicted.items()
            for row, score in scores.items()
        }

    @invariant()
    def an_evaluation_changes_only_with_what_it_is_about(self):
        for kind, name in self.owners:
            if kind != "set":
                continue
            try:
                table = store.evaluate(self.admin, name, own_rows=True)
            except InductDBError:
                continue
            compared = store.evaluate(self.admin, name)
            pd.testing.assert_frame_equal(compared, self.evaluations.setdefault(name, compared))
            for model, r in zip(table["model"], table["r"], strict=True):
                assert r == approx(self.fresh_r(name, model), nan_ok=True, abs=1e-6)

    def fresh_r(self, name, model):
        """A model's correlation with the means of the answers that the ledger has for the set."""
        query = "SELECT id, score FROM scores WHERE (stimulus_set, model) = (%s, %s)"
        study, rows, pairs = self.studies[name], self.content("set", name), []
        for id, score in self.admin.rows(query, [name, model]):
            answers = {(who, (id, rows[id])) for who in PEOPLE} & study.answers.keys()
            if score is not None and (kept := answers - study.excluded):
                pairs.append((score, np.mean([number(*answer) for answer in kept])))
        varied = len(pairs) > 2 and np.ptp(pairs, axis=0).min() > 1e-9
        return np.corrcoef(np.transpose(pairs))[0, 1] if varied else np.nan


@pytest.fixture
def lab(db, new_store):
    logins = [f"member-{uuid4().hex[:8]}" for _ in range(2)]
    for name in logins:
        store.add_user(db, name)
    given = {"new_store": staticmethod(new_store), "logins": logins, "tally": Counter()}
    return type("Lab", (Lab,), given)


def test_the_invariants_hold_whatever_two_members_do(lab):
    deadline = time.monotonic() + 60 * MINUTES
    # Shrinking a failure takes many minutes, so it has to be asked for.
    phases = [Phase.generate, *[Phase.shrink] * bool(os.environ.get("INVARIANT_SHRINK"))]
    options = settings(
        max_examples=8 if MINUTES else 3,
        stateful_step_count=60 if MINUTES else 30,
        phases=phases,
        derandomize=False,
        database=None,
    )
    for random in count(first := int(os.environ.get("INVARIANT_SEED", 1))):
        print("Seed", random)
        run_state_machine_as_test(seed(random)(lab), settings=options)
        if time.monotonic() > deadline and (lab.tally.keys() >= ACTIONS or random > first + 5):
            break
    print(dict(lab.tally))
    assert lab.tally.keys() >= ACTIONS
