"""The manual's commands and queries run. As a script, this regenerates the command reference."""

import re
import shlex

import pytest
from typer.main import get_command

from inductdb import store, workers
from inductdb.cli.main import app

from .helpers import ROOT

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
    for _, block in blocks(page, "console"):
        for line in re.findall(r"^\$ inductdb (.*)", block, re.M):
            cli(*shlex.split(line))


def test_the_command_reference_is_current():
    assert (ROOT / "docs/commands.md").read_text() == reference()


def test_the_tutorial_and_then_the_recipes_run(db, cli, file):
    for name, content in blocks("docs/tutorial.md", "csv"):
        file(content, name)
    run_console("docs/tutorial.md", cli)
    for _, query in blocks("docs/sql.md", "sql"):
        assert len(store.sql(db, query))
    for page in ("docs/sql.md", "docs/python.md"):
        for _, code in blocks(page, "python"):
            exec(code, {})


def test_the_readme_runs(db, cli, shared, monkeypatch, tmp_path):
    monkeypatch.setenv("INDUCTDB_DATA", str(shared / "data"))
    run_console("README.md", cli)
    assert (tmp_path / "report.html").exists()
    means = store.evaluate(db, "isc-ci-ratings").groupby("model")["r"].mean()
    kinds = [f"{kind}:space=leuven" for kind in ("overlap", "scm", "context")]
    assert list(means[kinds]) == pytest.approx([0.633, 0.588, 0.613], abs=6e-4)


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
    for package, name in re.findall(r"`(store|workers)\.(\w+)", text):
        assert hasattr({"store": store, "workers": workers}[package], name)


if __name__ == "__main__":
    (ROOT / "docs/commands.md").write_text(reference())
