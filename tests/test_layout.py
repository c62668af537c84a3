"""What import-linter cannot see: who runs SQL, who asks for a kind, and what is documented."""

import inspect
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inductdb import store, web, workers
from inductdb.store.db import views
from inductdb.store.entities.codec import decode, encode
from inductdb.store.language.arguments import Argument, Arguments
from inductdb.store.language.names import fold, tidy

from .helpers import ROOT

PUBLIC = [
    getattr(package, name)
    for package in (store, web, workers)
    for name in package.__all__
    if inspect.isfunction(getattr(package, name))
]


def files_with(pattern, *folders):
    paths = (path for folder in folders for path in (ROOT / folder).rglob("*.py"))
    return {str(p.relative_to(ROOT)) for p in paths if re.search(pattern, p.read_text())}


def test_only_the_store_runs_queries():
    assert not files_with(r"db\.(execute|rows?|column|value|connection)\b", "workers", "cli", "web")


def test_nothing_asks_a_space_for_its_kind():
    assert not files_with(r"space\.kind\s*(==|!=|in |not in )", "store", "workers", "cli")


@pytest.mark.parametrize("function", PUBLIC, ids=lambda function: function.__name__)
def test_a_public_function_says_what_each_argument_means(function):
    named = set(re.findall(r"`(\w+)", function.__doc__))
    assert set(inspect.signature(function).parameters) - named <= {"db"}


def test_the_declared_views_have_their_columns(db):
    declared = [view for name, view in vars(views).items() if name.isupper() and name != "ROW"]
    assert len(declared) > 5
    for view in declared:
        assert [c.name for c in db.execute(view.select()).description] == view.c.keys()


names = st.text(min_size=1, max_size=8).map(fold).filter(bool)
some_arguments = st.lists(
    st.builds(
        Argument,
        st.lists(names, min_size=1, max_size=4).map(tuple),
        names,
        st.text(max_size=8).map(tidy),
        st.booleans(),
    ),
    min_size=1,
    max_size=6,
)


@given(some_arguments, some_arguments)
def test_arguments_survive_joining_and_the_codec(first, second):
    joined = Arguments.joined([Arguments.of(first), Arguments.of(second)])
    assert list(decode(encode(joined))) == first + second
    assert not encode(joined)["premises"].str.contains("_").any()  # It is kept for negatives.
