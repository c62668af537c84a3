"""Vectors from elsewhere, and spaces side by side."""

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from inductdb import store, workers
from inductdb.store import limits
from inductdb.store.entities.spaces.kinds import open_space, space_for_any_word
from inductdb.store.errors import InductDBError, InputError
from inductdb.store.formats.word_vectors import read_word_vectors

from .helpers import arguments, count, norms, save, scores, tiny_classifier

EXPECTED = {"cat": [0.5, -1.0, 2.0], "green tea": [1.5, 0.25, -3.0], "null": [0.0, 1.0, 1.0]}
GLOVE = "cat 0.5 -1.0 2\ngreen_tea 1.5 2.5e-1 -3.0\nnull 0 1 1\n"
ROWS = "cat,0.5,-1.0,2\nGreen tea,1.5,0.25,-3\nnull,0,1,1\n"


def stored(db, name):
    space = open_space(db, name)
    return dict(zip(space.items(), space.values(space.items()).tolist(), strict=True))


def cosine(a, b):
    return np.dot(a, b) / np.linalg.norm(a) / np.linalg.norm(b)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("glove.txt", GLOVE),
        ("word2vec.vec", "3 3\n" + GLOVE.replace("\n", " \n")),
        ("windows.txt", "\ufeff" + GLOVE.replace("\n", "\r\n") + "\r\n"),
        ("spaces.txt", GLOVE.replace("_", " ")),
        ("r.txt", '"cat" 0.5 -1 2\n"green tea" 1.5 0.25 -3\n"null" 0 1 1\n'),
        ("cased.txt", "Cat 9 9 9\n" + GLOVE + "NULL 8 8 8\n"),
        ("named.csv", "word,warm,big,alive\n" + ROWS),
        ("pandas.csv", ",0,1,2\n" + ROWS),
        ("r.csv", '"","V1","V2","V3"\n' + ROWS),
        ("bare.csv", ROWS),
        ("minus.csv", ROWS.replace("-", "\u2212")),
        ("labels.csv", "word,10,20,30\n" + ROWS),
        ("bare.tsv", ROWS.replace(",", "\t")),
        ("german.csv", ROWS.replace(",", ";").replace(".", ",")),
    ],
)
def test_each_layout_gives_the_same_vectors(db, file, name, content):
    workers.import_vectors(db, file(content, name), "v")
    assert stored(db, "v") == EXPECTED


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("short.txt", GLOVE + "dog 1 2\n", "line 4 does not have 3 numbers"),
        ("long.txt", GLOVE + "dog 0.1 0.2 0.3 0.4\n", "line 4 does not have 3 numbers"),
        ("nan.txt", GLOVE + "dog 1 nan 2\n", "not finite"),
        ("cut.vec", "4 3\n" + GLOVE, "says that it has 4 words"),
        ("binary.bin", "1 3\ncat \x00\x00\x80?\x00\x00\n", "text file"),
        ("gap.csv", "item,a,b\ncat,1,\n", "no value for 'cat' in the column 'b'"),
        ("top.csv", "cat,n/a,0.5,2\ndog,1,2,3\n", "no value for 'cat'"),
        ("twice.csv", "item,a\ncat,1\nCat,2\n", "already has a row"),
    ],
)
def test_a_bad_file_names_its_fault_and_stores_nothing(db, file, name, content, problem):
    with pytest.raises(InputError, match=problem):
        workers.import_vectors(db, file(content, name), "v")
    assert count(db, "store.matrices") == 0


def test_a_word_that_could_be_a_header_loses_no_row(db, file):
    workers.import_vectors(db, file("name,0.5,1\ncat,1,2\nword,0,1\ndog,3,4\n"), "v")
    assert stored(db, "v") == {"name": [0.5, 1], "cat": [1, 2], "word": [0, 1], "dog": [3, 4]}


def test_a_top_row_that_could_be_either_is_reported(db, file):
    summary = workers.import_vectors(db, file("dog,1,2,3\ncat,3,1,2\n"), "v")
    assert "1 top row of whole numbers, taken as the header" in str(summary)


def test_a_missing_or_oversized_file_is_refused(db, file, monkeypatch):
    with pytest.raises(InputError, match="Cannot read"):
        workers.import_vectors(db, "data/glove.txt", "v")
    monkeypatch.setattr(limits, "MATRIX_CELLS", 8)
    with pytest.raises(InputError, match="first 2 lines"):
        workers.import_vectors(db, file(GLOVE, "glove.txt"), "v")


@given(
    st.dictionaries(
        st.text(st.characters(categories=["L", "P", "S"], exclude_characters='"'), min_size=1),
        st.lists(
            st.floats(width=32, allow_nan=False, allow_infinity=False), min_size=3, max_size=3
        ),
        min_size=1,
    )
)
def test_any_words_and_numbers_are_read_back(tmp_path_factory, vectors):
    path = tmp_path_factory.mktemp("vectors") / "glove.txt"
    lines = (" ".join([word, *map(repr, numbers)]) for word, numbers in vectors.items())
    path.write_text("\n".join(lines), encoding="utf-8")
    words, values = read_word_vectors(path)
    assert dict(zip(words, values.tolist(), strict=True)) == vectors


def test_signed_vectors_have_cosines_but_no_chances(db, file):
    workers.import_vectors(db, file(GLOVE, "glove.txt"), "v")
    judged = workers.judge(db, "cats -> green tea", property="is warm", explain=True)
    assert judged["score"].item() == approx(cosine(EXPECTED["cat"], EXPECTED["green tea"]))
    assert "blank" in judged["note"].item()  # Numbered dimensions say nothing of a property.
    for model in ("context", "focus", "contrast"):
        with pytest.raises(InputError, match="negative values"):
            workers.judge(db, "cat -> null", model)


@pytest.fixture
def encoder(db, tmp_path):
    model, tokenizer = tiny_classifier()
    workers.import_vectors(db, save(tmp_path / "encoder", model.bert, tokenizer), "encoder")

    @torch.inference_mode()
    def embed(text):
        return (
            model.bert(**tokenizer(text, return_tensors="pt")).last_hidden_state[0].mean(0).numpy()
        )

    return embed


def test_an_encoder_is_a_space_for_any_word(db, encoder):
    score = workers.judge(db, "green tea -> quark")["score"].item()
    assert score == approx(cosine(encoder("green tea"), encoder("quark")), abs=1e-5)
    with pytest.raises(InputError, match="negative values"):
        workers.judge(db, "cat -> dog", "context")


def test_each_part_of_a_join_counts_the_same(db, cli):
    store.import_norms(db, norms(cat=[3, 4], dog=[5, 0], elk=[0, 5]), "a")
    store.import_norms(db, norms(cat=[0.1, 0], dog=[0.1, 0], fox=[1, 1]), "b", scale=0.1)
    assert "Left out: 1 items of a" in cli("join", "b", "a", "--name", "ab").stdout
    assert workers.judge(db, "cat -> dog", "overlap:space=ab")["score"].item() == approx(0.8, 1e-3)
    space = open_space(db, "ab")
    assert space.probabilities(space.values(["cat"]))[0] == approx([0.6, 0.8, 1, 0])
    assert workers.judge(db, "cat -> dog", "contrast:space=ab")["score"].item() == 1.5
    assert not workers.join(db, ["a", "b"], "ab").changed
    with pytest.raises(InputError, match="reads the space a"):
        store.remove(db, "space", "a")
    store.remove(db, "space", "ab")
    assert count(db, "store.matrices") == 2


def test_a_join_of_any_word_spaces_takes_any_word_and_computes_each_once(
    db, encoder, tmp_path, file
):
    workers.import_embedding(db, file("a 1 0\n", "glove.txt"), "glove")
    store.import_norms(db, norms(cat=[1, 0], dog=[1, 1], elk=[0, 1]), "a")
    workers.train_completion(db, encoder=str(tmp_path / "encoder"))
    workers.join(db, ["encoder", "completion"], "both")
    store.import_arguments(db, arguments("cats -> quark"), "s")
    workers.score(db, "s", ["overlap:space=both", "overlap:space=completion"])
    parts = open_space(db, "both").parts
    cat, quark = np.hstack([part.space.values(["cat", "quark"]) * part.factor for part in parts])
    assert scores(db, "s")[0] == approx(cosine(cat, quark), abs=1e-6)
    assert db.column("SELECT unnest(items) FROM store.batches").count("quark") == 3
    with pytest.raises(InputError, match="negative values"):
        workers.judge(db, "cat -> dog", "context:space=both")
    explained = workers.judge(db, "cat -> dog", "overlap:space=both", explain=100)
    assert not explained["feature"].str.startswith("dimension").any()
    assert space_for_any_word(db).entry.name == "completion"

    workers.join(db, ["a", "completion"], "fixed")
    with pytest.raises(InputError, match="fixed has a copy"):
        store.withdraw(db, "space", "completion")
    store.remove(db, "space", "fixed")
    store.withdraw(db, "space", "completion")
    assert db.column("SELECT DISTINCT space FROM item_features ORDER BY 1") == ["a", "encoder"]
    assert scores(db, "s") == []


def test_what_cannot_be_joined_is_refused(db):
    store.import_norms(db, norms(cat=[1]), "a")
    store.import_norms(db, norms(dog=[1]), "b")
    pairs = pd.DataFrame({"item 1": ["cat"], "item 2": "dog", "value": 0.5})
    store.import_similarities(db, pairs, "rated")
    for spaces, name, problem in [
        (["a", "a@1"], "j", "at least two"),
        (["a", "b"], "j", "No item is in all"),
        (["a", "rated"], "j", "no features"),
        (["a", "b"], "a", "another name"),
    ]:
        with pytest.raises(InductDBError, match=problem):
            workers.join(db, spaces, name)
