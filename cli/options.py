"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


def group(help: str | None = None, **options: Any) -> Typer:
    # Plain help, because importing Rich would double the time that it takes.
    return Typer(help=help, no_args_is_help=True, rich_markup_mode=None, **options)


File = Annotated[Path, Argument(help="CSV, TSV, xlsx, Parquet, JSON or JSON Lines.")]
Name = Annotated[str, Option("--name", help="The name to store it under.")]
Sets = Annotated[list[str], Argument(metavar="SET...", help="Sets, as NAME or NAME@VERSION.")]
IntoSet = Annotated[
    str, Option("--set", help="The set that the rows belong to, as NAME or NAME@VERSION.")
]
Specs = Annotated[
    list[str], Option("--model", "-m", help="A spec, such as scm:alpha=0.3. Repeat it for more.")
]
MoreSpecs = Annotated[
    list[str] | None,
    Option("--model", "-m", help="A spec, such as scm:alpha=0.3. Repeat it for more."),
]
Models = Annotated[list[str] | None, Option("--model", "-m", help="Only this model. Repeatable.")]
By = Annotated[
    list[str] | None,
    Option("--by", help="A factor, covariate, effect, group, n_premises or participant."),
]
Categories = Annotated[list[str] | None, Option("--category", help="Only this one. Repeatable.")]
SpaceName = Annotated[str | None, Option("--space", help="A space other than the default.")]
TaxonomyName = Annotated[
    str | None, Option("--taxonomy", help="A taxonomy other than the default.")
]
Shown = Annotated[Format, Option("--format", help="How to print the table.")]
Out = Annotated[Path, Option("--out", help="The file to write.")]
Folder = Annotated[Path, Option("--out", help="The folder to write to.")]
AlsoOut = Annotated[
    Path | None, Option("--out", help="Also save it: .csv, .xlsx, .parquet or .tex.")
]
Sheet = Annotated[str | None, Option(help="The worksheet, if there are several.")]
DryRun = Annotated[bool, Option("--dry-run", help="Show what would be stored, and store nothing.")]
Queue = Annotated[bool, Option("--queue", help="Hand the work to the workers and return.")]
Device = Annotated[
    str | None, Option(help="cpu, cuda or cuda:N. By default, a GPU if there is one.")
]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same result.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask first.")]
Figures = Annotated[str | None, Option(help="Also save each figure: pdf, svg or png.")]
Tables = Annotated[str | None, Option(help="Also save each table: csv, xlsx or tex.")]
Host = Annotated[str, Option(help="0.0.0.0 lets other machines reach it.")]
Port = Annotated[int, Option(min=0, max=65535, help="0 is any free one.")]
