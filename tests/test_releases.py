"""What a release stored with the public data, and what its manual shows, go on working."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from inductdb import store, workers

from .frozen import freeze, releases
from .helpers import count, save, tiny_classifier
from .test_docs import blocks, run_console, run_tutorial

pytestmark = pytest.mark.xdist_group("releases")
SETS = ["isc-ci-ratings", "isc-ci-factors", "isc-ci-2a", "isc-ci-2b", "isc-ci-4b", "han2024"]
MODELS = ["overlap", "scm", "context", "hybrid", "blend"]
ON_RATINGS = "scm:space=osherson1990,taxonomy=osherson1990"
FILL = f"""
import sys
from inductdb import store, workers

db = store.Database()
store.upgrade(db)
store.import_dataset(db, ["leuven", "isc-ci", "han2024", "osherson1990"])
workers.score(db, "han2024", "{ON_RATINGS}")
workers.fit(db, "isc-ci-ratings", ["overlap", "scm:alpha=0.5"], "blend")
workers.score(db, {SETS}, {MODELS})
store.backup(db, sys.argv[1])
"""


@pytest.fixture(scope="module", params=releases.COMMITS)
def release(request, server, tmp_path_factory):
    """The release's format, its source's folder, and the environment that runs it."""
    if not releases.in_history(commit := releases.COMMITS[request.param]):
        pytest.skip(f"this clone does not have the commit {commit}")
    folder = tmp_path_factory.mktemp("release")
    return request.param, folder / "source", releases.install(commit, folder)


def test_a_store_and_a_backup_of_the_public_data_open_whole(release, new_store, shared, tmp_path):
    revision, _, environment = release
    with new_store("template0") as upgraded, new_store("template0") as restored:
        settings = {"INDUCTDB_URL": upgraded.url, "INDUCTDB_DATA": str(shared / "data")}
        command = [sys.executable, "-c", FILL, backup := tmp_path / "lab.backup"]
        subprocess.run(command, env=environment | settings, cwd=tmp_path, check=True)
        assert upgraded.revision() == revision
        columns = dict(
            upgraded.rows(
                "SELECT table_name::text, string_agg(column_name, ', ' ORDER BY ordinal_position)"
                " FROM information_schema.columns WHERE table_schema = 'public' GROUP BY 1"
            )
        )
        before = freeze.view_digests(upgraded, columns)
        assert min(before[view][0] for view in ("scores", "choices", "responses")) > 1000

        store.upgrade(upgraded)
        store.restore(restored, backup)
        for db in (upgraded, restored):
            assert freeze.view_digests(db, columns) == before
            evaluated = store.evaluate(db, "han2024")["model"]
            assert evaluated[~evaluated.str.startswith("imported")].nunique() == len(MODELS) + 1
            assert workers.score(db, SETS, MODELS)["computed"].sum() == 0

        # Computed afresh they are the same, so that old and new scores can tie.
        query = "SELECT score FROM scores WHERE stimulus_set = 'han2024' ORDER BY model, position"
        released = store.sql(restored, query)["score"]
        restored.execute("TRUNCATE store.predictions")
        workers.score(restored, SETS, MODELS)
        workers.score(restored, "han2024", ON_RATINGS)
        assert list(store.sql(restored, query)["score"]) == pytest.approx(
            list(released), abs=1e-12, nan_ok=True
        )


def test_a_model_that_misread_a_word_in_es_is_scored_again(release, new_store, tmp_path):
    code = (
        "from inductdb import store, workers; import pandas as pd;"
        " store.upgrade(db := store.Database());"
        " store.import_norms(db, pd.DataFrame({'item': ['rat', 'whale'], 'f': [1, 2]}), 'w');"
        " [store.import_arguments(db, pd.DataFrame({'premises': [n], 'conclusion': 'rat'}), n)"
        "  for n in ('rates', 'whales')];"
        " workers.score(db, 'rates', 'overlap'); workers.score(db, 'whales', 'projection')"
    )
    with new_store("template0") as db:
        environment = release[2] | {"INDUCTDB_URL": db.url}
        subprocess.run([sys.executable, "-c", code], env=environment, cwd=tmp_path, check=True)
        store.upgrade(db)
        assert db.column("SELECT stimulus_set FROM scores") == ["whales"]
        assert workers.score(db, "rates", "overlap")["unscored"].item() == 1


def test_its_tutorial_and_recipes_run_unchanged(release, db, cli, file):
    run_tutorial(release[1], db, cli, file)
    assert count(db, "responses") > 0


def test_its_readme_runs_unchanged(release, db, cli, shared, monkeypatch, tmp_path):
    monkeypatch.setenv("INDUCTDB_DATA", str(shared / "data"))
    run_console(release[1] / "README.md", cli)
    assert (tmp_path / "report.html").exists()


def test_its_plug_in_and_every_name_and_option_in_its_manual_are_still_there(release):
    manual = release[1] / "docs"
    assert blocks(manual / "models.md", "python") == blocks("docs/models.md", "python")
    for page in manual.glob("*.md"):
        for package, name in re.findall(r"`(store|workers)\.(\w+)", page.read_text()):
            assert hasattr({"store": store, "workers": workers}[package], name)

    def options(page):
        sections = re.findall(r"^## (.*)\n((?:(?!## ).*\n)*)", page.read_text(), re.M)
        return {(name, o) for name, text in sections for o in re.findall(r"--[\w-]+", text)}

    assert options(manual / "commands.md") <= options(releases.ROOT / "docs/commands.md")


def test_a_folder_and_a_plug_in_that_it_scored_with_are_watched(
    release, new_store, plugin_folder, tmp_path, monkeypatch
):
    site = shutil.copytree(plugin_folder, tmp_path / "site")
    model, tokenizer = tiny_classifier(labels=["entailment", "not"])
    save(tmp_path / "nli", model, tokenizer)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(site)
    code = (
        "from inductdb import store, workers; import pandas as pd;"
        " store.upgrade(db := store.Database());"
        " store.import_norms(db, pd.DataFrame({'item': ['a', 'b'], 'f': [1, 2]}), 'w');"
        " store.import_arguments(db, pd.DataFrame({'premises': ['a'], 'conclusion': 'b'}), 's');"
        " workers.score(db, 's', ['nearest', 'nli:model=nli'])"
    )
    with new_store("template0") as db:
        path = os.pathsep.join([release[2]["PYTHONPATH"], str(site)])
        settings = {"INDUCTDB_URL": db.url, "PYTHONPATH": path}
        subprocess.run([sys.executable, "-c", code], env=release[2] | settings, check=True)
        store.upgrade(db)
        assert len(store.sql(db, "TABLE scores")) == 2
        model.config.id2label = {0: "not", 1: "entailment"}
        save(tmp_path / "nli", model)
        assert list(store.sql(db, "TABLE scores")["model"]) == ["nearest:space=w"]
        (site / "lab_models.py").write_text("EDITED = True")
        assert store.sql(db, "TABLE scores").empty
