"""The manual's commands and queries run. As a script, this regenerates the command reference."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.main import get_command

from inductdb import store, workers
from inductdb.cli.main import app
from inductdb.cli.overview import GROUPS
from inductdb.store.studies.design import Arm, Design, keys_of

from .helpers import ROOT, count

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    """Each fenced block, with what follows the language on its first line."""
    return re.findall(
        rf"^```{language}\b ?(.*?)\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S
    )


def commands(command=None, name="inductdb", parent=None):
    command = command or get_command(app)
    context = command.context_class(command, parent, name, terminal_width=100)
    children = getattr(command, "commands", {})
    if parent and (not children or command.invoke_without_command):
        yield context
    for child_name, child in children.items():
        yield from commands(child, child_name, context)


def reference():
    sections = (f"## {c.command_path}\n\n```text\n{c.get_help()}\n```\n" for c in commands())
    return "\n".join(["# Commands\n\nThis page is generated from `--help`.\n", *sections])


def run_console(page, cli):
    """Run a page's commands. Returns what they print."""
    typed = "".join(block for _, block in blocks(page, "console"))
    lines = re.findall(r"^\$ inductdb (.*)", typed, re.M)
    return "".join(cli(*shlex.split(line)).stdout for line in lines)


def test_the_command_reference_is_current():
    assert (ROOT / "docs/commands.md").read_text() == reference()


def test_help_lists_each_command_once_under_a_job():
    listed = " ".join(GROUPS.values()).split()
    assert sorted(listed) == sorted(get_command(app).commands)


def run_tutorial(root, db, cli, file):
    """The tutorial, and then the recipes, which go on from it."""
    for name, content in blocks(root / "docs/tutorial.md", "csv"):
        file(content, name)
    printed = run_console(root / "docs/tutorial.md", cli)
    for _, quoted in blocks(root / "docs/tutorial.md", "text"):
        assert quoted in printed
    for _, query in blocks(root / "docs/sql.md", "sql"):
        assert len(store.sql(db, query))
    for page in ("docs/sql.md", "docs/python.md"):
        for name, code in blocks(root / page, "python"):
            if not name:  # `test_notebook.py` runs the other.
                exec(code, {})


def test_the_tutorial_and_then_the_recipes_run(db, cli, file):
    run_tutorial(ROOT, db, cli, file)
    for name, content in blocks("docs/studies.md", "toml")[:1]:
        file(content, name)
    for page in ("studies", "effects", "leaderboard"):
        run_console(f"docs/{page}.md", cli)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "sh")], ids=lambda page: page.name)
def test_what_needs_a_server_a_key_or_hours_is_at_least_a_valid_command(page):
    for _, script in blocks(page, "sh"):
        subprocess.run(["bash", "-n"], input=script, text=True, check=True)
        for line in re.findall(r"(?:^|[ (])inductdb ([^)\n]*)", script, re.M):
            command, words = get_command(app), shlex.split(line, comments=True)
            while hasattr(command, "commands"):
                command = command.commands[words.pop(0)]
            assert command.make_context(line, words).args == []


@pytest.mark.skipif(not os.environ.get("SLOW_EXAMPLES"), reason="takes some minutes")
def test_the_examples_that_train_and_fit_run(db, cli, file, shared, monkeypatch):
    monkeypatch.setenv("INDUCTDB_DATA", str(shared / "data"))
    file("robin 1 0\ncrow 0 1\n", "glove.6B.100d.txt")
    cli("import", "dataset", "leuven", "isc-ci", "han2024")
    scripts = [
        script for page in ("results", "words") for _, script in blocks(f"docs/{page}.md", "sh")
    ]
    typed = "".join(script for script in scripts if "train verifier" not in script)  # Hours.
    lines = re.findall(r"^inductdb (.*)", typed, re.M)
    printed = "".join(cli(*shlex.split(line)).stdout for line in lines)
    assert "overlap:space=completion" in printed and "Stored space both@1" in printed


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R, with lme4 and RPostgreSQL")
def test_the_r_recipes_run(db, starter, file, tmp_path):
    store.generate(db, "similarity", "pilot", n=20)
    workers.score(db, "pilot", "scm")
    answers = pd.DataFrame(product(range(12), range(20)), columns=["participant", "id"])
    answers["value"] = np.random.default_rng(0).integers(1, 8, len(answers))
    answers["story"] = answers["participant"] % 2
    store.import_responses(db, answers, "pilot", factors="story")
    store.write_table(store.long_table(db, "pilot"), tmp_path / "long.csv")
    code = [block for page in ("docs/sql.md", "docs/files.md") for _, block in blocks(page, "r")]
    script = file("".join(code) + "cat('rows', nrow(scores))", "recipes.R")
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    printed = subprocess.check_output(
        ["Rscript", script], cwd=tmp_path, env=os.environ | path, text=True
    )
    assert "high:story" in printed and printed.endswith(f"rows {count(db, 'scores')}")


def test_every_key_of_a_study_is_documented():
    listed = " ".join(re.findall(r"^\| (`.*?`) \|", (ROOT / "docs/studies.md").read_text(), re.M))
    assert [key for key in keys_of(Arm) + keys_of(Design) if f"`{key}`" not in listed] == ["arms"]


def test_the_readme_runs(db, cli, shared, monkeypatch, tmp_path):
    monkeypatch.setenv("INDUCTDB_DATA", str(shared / "data"))
    run_console("README.md", cli)
    assert (tmp_path / "report.html").exists()
    means = store.evaluate(db, "isc-ci-ratings").groupby("model")["r"].mean()
    kinds = [f"{kind}:space=leuven" for kind in ("overlap", "scm", "context")]
    assert list(means[kinds]) == pytest.approx([0.633, 0.588, 0.613], abs=6e-4)


def test_the_architectures_examples_work_with_one_registration_each(starter, tmp_path):
    site = tmp_path / "site/inductdb"
    for folder in ("store", "workers", "cli", "web"):
        shutil.copytree(ROOT / folder, site / folder)
    (*files, (_, importer)), ((_, model),) = (
        blocks("docs/architecture.md", language) for language in ("python", "toml")
    )
    for path, code in files:
        (site / path).write_text(code)
    with (site / "store/__init__.pyi").open("a") as names:
        names.write(importer)
    registry = site / "store/stimuli/registry.py"
    listed = registry.read_text().replace("for effect in (", "for effect in (outsider.outsider,")
    registry.write_text(f"from inductdb.store.stimuli import outsider\n{listed}")
    (info := site.parent / "examples-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: examples\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[inductdb.models]\n" + model.replace('"', ""))
    (tmp_path / "lists.csv").write_text("item,features\nrobin,flies; sings\ncrow,flies\n")

    def run(line):
        command = [Path(sys.executable).with_name("inductdb"), *line.split()]
        environment = os.environ | {"PYTHONPATH": str(site.parent)}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    assert "2 items, 2 features" in run("import listings lists.csv --name lists")
    assert "0.5" in run("judge robin->crow -m weakest:space=lists,power=2")
    run("generate outsider --name made")
    run("score made -m weakest")
    assert store.effects(starter, "made")["verdict"].item() == "shown"


def test_the_documented_plug_in_is_the_tested_one():
    assert blocks("docs/models.md", "python") == [
        ("", (ROOT / "tests/plugin/lab_models.py").read_text())
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_names_lead_somewhere(page):
    text = page.read_text()
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in [heading.lower().strip("`").replace(" ", "-") for heading in headings]
    for path in re.findall(r"`((?:store|workers|cli|web|alembic|tests)/[a-z_/.]*)`", text):
        assert (ROOT / path).exists(), path
    for package, name in re.findall(r"`(store|workers)\.(\w+)", text):
        assert hasattr({"store": store, "workers": workers}[package], name)


if __name__ == "__main__":
    (ROOT / "docs/commands.md").write_text(reference())
