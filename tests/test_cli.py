"""The command as users meet it, and the package as it is installed."""

import io
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from inductdb import store, workers
from inductdb.store.errors import InputError

from .helpers import ROOT, arguments, count


def test_help_loads_nothing_heavy():
    code = "import sys, inductdb.cli.main; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pandas", "numpy", "torch", "celery", "psycopg", "rich", "pydantic"} & set(loaded)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("score startr -m overlap", "did you mean 'starter'"),
        ("evaluate starter", "no human data"),
        ("effects starter", "no high and low groups"),
        ("import norms missing.csv --name x", "Cannot read missing.csv"),
        ("import dataset lueven", "did you mean 'leuven'"),
        ("judge robin", "robin, crow -> raven"),
        ("export vectors starter --out x.doc", ".csv"),
        ("generate similarity --name a,b", "cannot be a name"),
        ("show nothing", "no name 'nothing'"),
        ("jobs retry 7", "no job 7"),
        ("remove set starter", "Aborted"),
        ("worker --device cuda:9", "no device"),
    ],
)
def test_a_mistake_gets_a_few_lines_and_no_traceback(starter, cli, command, message):
    result = cli(*command.split(), ok=False)
    assert message in result.stderr
    assert (result.stdout.strip(), count(starter, "store.entries")) == ("", 3)


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM store.entries",
        "SELECT 1; COMMIT; DELETE FROM store.set_rows",
        "WITH gone AS (DELETE FROM store.set_rows RETURNING 1) SELECT * FROM gone",
        "SELECT pg_read_file('postgresql.conf')",
        "SELECT * FROM store.pseudonym_keys",
    ],
)
def test_sql_only_reads(starter, query):
    with pytest.raises(InputError):
        store.sql(starter, query)
    assert count(starter, "stimuli") == 14


def test_each_format_prints_users_text_as_text(db, cli):
    store.import_arguments(db, arguments("[bold]a\x1b[2j -> =b", note="100%"), "s")
    query = "SELECT premises, conclusion, covariates, human FROM stimuli WHERE premises LIKE '%a%'"
    assert "[bold]a\\x1b[2j  =b" in cli("sql", query).stdout
    assert '"\'=b"' in cli("sql", query, "--format", "csv").stdout
    assert json.loads(cli("sql", query, "--format", "json").stdout) == [
        {
            "premises": "[bold]a\x1b[2j",
            "conclusion": "=b",
            "covariates": {"note": "100%"},
            "human": None,
        }
    ]
    assert json.loads(cli("sql", "SELECT 1 WHERE false", "--format", "json").stdout) == []


def test_a_function_gives_what_its_command_does(starter, cli, tmp_path, file):
    printed = cli("judge", "robin, crow -> raven", "--explain", "--format", "csv").stdout
    explained = workers.judge(starter, "robin, crow -> raven", explain=True)
    assert list(pd.read_csv(io.StringIO(printed))["feature"]) == list(explained["feature"])

    workers.import_embedding(starter, file("fly 1 0\nlegs 1 1\n", "glove.txt"), "glove")
    store.import_arguments(starter, arguments("robin -> bat", property="can fly"), "s")
    workers.score(starter, "s", "overlap")
    cli("report", "s", "--out", "command.html")
    page = workers.report(starter, "s", tmp_path / "function.html").read_text()
    assert page == (tmp_path / "command.html").read_text() and "nearest to the properties" in page

    choice = pd.DataFrame({"premises": ["a"], "conclusion 1": "b", "conclusion 2": "c"})
    store.import_arguments(starter, choice, "choice")
    store.import_responses(starter, file("participant,id,value\np,0,j\n"), "choice", options="f,j")
    assert starter.column("SELECT option FROM responses") == [2]


def test_the_wheel_holds_every_file_and_runs_the_demo_elsewhere_without_torch(starter, tmp_path):
    folders = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"][
        "package-dir"
    ]
    source, site, scratch = tmp_path / "source", tmp_path / "site", tmp_path / "scratch"
    for folder in folders.values():
        shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    expected = {
        f"{package.replace('.', '/')}/{path.relative_to(source / folder)}"
        for package, folder in folders.items()
        for path in (source / folder).rglob("*.*")
    }
    subprocess.run(
        [sys.executable, "-m", "build", "-wnx", "-o", tmp_path, source],
        check=True,
        capture_output=True,
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert expected <= set(wheel.namelist())
        wheel.extractall(site)

    for package in Path(sysconfig.get_path("purelib")).iterdir():
        if not package.name.startswith(("torch", "transformers", "inductdb", "__editable__")):
            (site / package.name).symlink_to(package)

    def installed(*words):
        command = [sys.executable, "-S", "-c", "from inductdb.cli.main import main; main()", *words]
        environment = os.environ | {"PYTHONPATH": str(site), "TMPDIR": str(scratch)}
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    scratch.mkdir()
    demo = installed("demo")
    assert "robin, crow -> raven" in demo.stdout, demo.stderr
    assert "model-labelled" in (tmp_path / "inductdb-demo/report.html").read_text()
    assert not list(scratch.iterdir())
    assert '".[neural]"' in installed("score", "starter", "-m", "nli").stderr
