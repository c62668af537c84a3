from concurrent.futures import ThreadPoolExecutor

import pytest
from pytest import approx

from inductdb import store, workers
from inductdb.store.errors import InputError
from inductdb.workers.backends.neural import pretrained
from inductdb.workers.backends.neural.lessons import Norms
from inductdb.workers.training.forecast import Forecast
from inductdb.workers.training.verifier import _in_plain_words

from .helpers import MINILM, arguments, count, save, scores, settled, tiny_classifier

pytestmark = pytest.mark.xdist_group("verifiers")


@pytest.fixture
def verifier(starter, tmp_path, file):
    workers.import_embedding(starter, file("a 1 0\n", "glove.txt"), "glove")
    folder = save(tmp_path / "elsewhere", *tiny_classifier())
    workers.train_verifier(starter, "v", encoder=folder, epochs=0, features="starter")
    return starter


def test_a_trained_verifier_knows_words_that_the_norms_lack(starter, cli, tmp_path):
    two_layers = pretrained.load("AutoModel", MINILM, num_hidden_layers=2)  # Of its six.
    encoder = save(tmp_path / "encoder", two_layers, pretrained.load_tokenizer(MINILM))
    options = "--name v --norms starter --epochs 6 --rate 3e-4 --holdout 0.1".split()
    trained = cli("train", "verifier", "--encoder", encoder, *options)
    assert float(trained.stdout.split()[-1]) > 0.55
    near, far = (
        workers.judge(starter, f"crow, robin -> {item}")["score"].item()
        for item in ("pigeon", "pliers")
    )
    assert near > far
    judged = cli(
        "judge", "espresso, cola -> green tea", "--property", "keeps people awake", "--explain"
    )
    assert "overlap:space=v  0." in judged.stdout
    assert "near item" in cli("show", "finch", "--space", "v").stdout


def test_a_worker_trains_for_a_member_and_computes_each_vector_once(starter, spawn, tmp_path, file):
    workers.import_embedding(starter, file("a 1 0\n", "glove.txt"), "glove")
    for role in ("member", "worker"):
        store.add_user(starter, f"verifying-{role}", role)
    member, worker = (
        starter.url.replace("//inductdb@", f"//verifying-{r}@") for r in ("member", "worker")
    )
    spawn("worker", INDUCTDB_URL=worker, INDUCTDB_HOME=str(tmp_path / "another machine"))
    db, folder = store.connect(member), save(tmp_path / "tiny", *tiny_classifier())
    workers.train_verifier(db, "v", encoder=folder, norms="starter", epochs=1, queue=True)
    assert settled(db) == ["done"]
    assert store.stored(db, "spaces").set_index("name")["owner"]["v"] == "verifying-member"

    def client(n):
        with db:
            store.import_arguments(db, arguments(f"word{n}, word{n + 1} -> Crows"), f"s{n}")
            workers.score(
                db, f"s{n}", ["overlap:space=v", "hybrid:space=v,values=logit"], queue=True
            )

    with db, ThreadPoolExecutor(8) as pool:
        list(pool.map(client, range(8)))
        assert set(settled(db)) == {"done"}
    computed = starter.column("SELECT unnest(items) FROM store.batches")
    assert sorted(computed) == ["crow", *(f"word{n}" for n in range(9))]
    assert count(starter, "scores WHERE score IS NOT NULL") == 16
    assert set(starter.column("SELECT precision FROM store.batches WHERE work = 'vectors'")) <= {
        "bf16",
        "fp32",
    }


def test_every_vector_model_reads_a_verifier_and_none_drifts_as_it_grows(verifier):
    store.import_arguments(verifier, arguments("robin -> crow", "robin -> bird"), "s")
    specs = [
        f"{kind}:space=v"
        for kind in ("overlap", "projection", "scm", "contrast", "context", "focus")
    ]
    assert workers.score(verifier, "s", specs)["unscored"].sum() == 0
    workers.judge(verifier, "zeppelin -> quark", "overlap:space=v")
    again = workers.judge(verifier, "robin -> crow", sorted(specs))["score"]
    assert list(again) == approx(scores(verifier, "s")[::2])


def test_overlap_is_the_cosine_of_the_stored_probabilities_or_logits(verifier):
    result = workers.judge(
        verifier, "cat -> dog", ["overlap:space=v", "overlap:space=v,values=logit"]
    )
    table = store.sql(verifier, "SELECT * FROM item_features WHERE space = 'v'")
    cosines = []
    for column in ("value", "logit"):
        cat, dog = table.pivot(index="item", columns="feature", values=column).to_numpy()
        cosines.append(cat @ dog / (cat @ cat * (dog @ dog)) ** 0.5)
    assert list(result["score"]) == approx(cosines, abs=1e-5)


def test_withdrawing_a_space_has_its_vectors_computed_afresh(verifier):
    workers.score(verifier, "starter", "overlap:space=v")
    store.withdraw(verifier, "space", "v")
    assert (
        count(verifier, "item_features WHERE space = 'v'")
        == count(verifier, "store.predictions")
        == 0
    )
    assert workers.score(verifier, "starter", "overlap:space=v")["computed"].item() == 14


def test_an_encoder_without_a_trained_head_cannot_be_registered(starter):
    with pytest.raises(store.InductDBError, match="no trained weights"):
        workers.train_verifier(starter, "v", encoder=MINILM, epochs=0, features="starter")
    with pytest.raises(InputError, match="epochs"):
        workers.train_verifier(starter, "v", norms="starter", epochs=-1)


def test_a_sentence_encoder_draws_attention_to_the_right_features(starter):
    workers.import_embedding(starter, MINILM, "minilm")
    properties = ["can stay aloft", "suckles its young"]
    table = arguments(
        "sparrow -> bat", "sparrow -> bat", "cow -> bat", "cow -> bat", property=2 * properties
    )
    store.import_arguments(starter, table, "s")
    workers.score(starter, "s", "overlap:weights=sharp")
    bird_flying, bird_milk, cow_flying, cow_milk = scores(starter, "s")
    assert bird_flying - cow_flying > 0.1 + bird_milk - cow_milk
    nearest = workers.property_sections(starter, "s")[0].exhibits[0].content
    assert "can fly" in list(nearest["can stay aloft"][:3])


def test_generating_from_a_verifier_does_not_depend_on_what_was_scored(verifier):
    workers.score(verifier, "starter", "overlap:space=v")
    with pytest.raises(store.InductDBError, match="--model scm:space=v"):
        store.generate(verifier, "similarity", "s", space="v")
    workers.judge(verifier, "cat -> cat", "scm:space=v")
    assert store.generate(verifier, "similarity", "s", space="v").stored["arguments"] > 100


def test_the_forecast_goes_by_the_steps_after_the_first_few():
    clock = iter([0, 100, 150, *range(160, 400, 2)])  # Then two seconds a step.
    forecast = Forecast(1.125, lambda: next(clock))
    said = [forecast.after_step(0.5 + step / 1000) for step in range(40)]
    assert [words for words in said if words] == ["20 minutes"]  # 602 steps are left.


def test_a_sense_stays_where_dropping_it_would_teach_another_word():
    items = ["mouse", "mouse (computer)", "seal (animal)", "bat (animal)", "bat (club)"]
    (plain,) = _in_plain_words([Norms(items, [], None, True)])
    assert plain.items == ["mouse", "mouse (computer)", "seal", "bat (animal)", "bat (club)"]
