"""`inductdb leaderboard`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from inductdb import store, workers
from inductdb.cli.options import AlsoOut, Device, Format, MoreSpecs, Shown, group
from inductdb.cli.printing import say, show

app = group()
RANKING = "rank model share ci_low ci_high p_vs_leader coverage effects note".split()
MOST_COLUMNS = 12
KEY = (
    "Each study's shares, with the models by rank. * The model's form was chosen on it. "
    "In brackets, it is not counted.\nWithout a ceiling, a share is plain r."
)


@app.command()
def leaderboard(
    sets: Annotated[
        list[str] | None, Argument(metavar="[SET]...", help="By default, all with human data.")
    ] = None,
    models: MoreSpecs = None,
    figure: Annotated[Path | None, Option(help="Draw it in this .png, .svg or .pdf file.")] = None,
    device: Device = None,
    format: Shown = Format.table,
    out: AlsoOut = None,
) -> None:
    """Rank models on every study, each fitted without that study.

    Missing scores are computed. csv, json and --out have a row for each study and model.
    """
    db = store.connect()
    table = workers.leaderboard(db, models or (), sets=sets or (), figure=figure, device=device)
    if format != Format.table:
        return show(table, format, out)
    if out:
        store.write_table(table, out)
    overall, studies = table[: table["rank"].max()], table[table["rank"].max() :]
    effects = (
        overall["effects_shown"].astype("str") + " of " + overall["effects_tested"].astype("str")
    )
    show(overall.assign(effects=effects).round(dict.fromkeys(RANKING[2:5], 3))[RANKING], format)

    studies = studies[studies["rank"] <= MOST_COLUMNS]
    cells = studies["share"].map("{:.2f}".format, na_action="ignore").astype("str")
    cells = cells.str.rjust(5) + studies["chosen_on"].map({True: "*", False: ""})
    names = studies["study"].where(studies["counted"], "(" + studies["study"] + ")")
    wide = studies.assign(study=names, cell=cells).pivot(
        index="study", columns="rank", values="cell"
    )
    wide.insert(0, "ceiling", studies["ceiling"].groupby(names).first().round(2))
    say(f"\n{KEY}")
    return show(wide.loc[names.unique()].reset_index(), format)
