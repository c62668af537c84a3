"""The leaderboard as a figure: the models in order, and each study's shares beneath."""

from functools import partial
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from inductdb.store.analysis.standings import OVERALL
from inductdb.store.errors import InputError
from inductdb.store.formats.writer import replacing
from inductdb.store.reports.answers import leader
from inductdb.store.reports.commands import command
from inductdb.store.reports.figures import STYLE, WIDTH, colour, short
from inductdb.store.reports.page import Exhibit, Section

MOST_MODELS, MOST_STUDIES, ROW = 15, 60, 0.24
RANKING = "rank model share ci_low ci_high p_vs_leader coverage"


def check_name(out: str | Path) -> None:
    if Path(out).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"End the figure's name, {str(out)!r}, in .png, .svg or .pdf.")


def draw(table: pd.DataFrame, out: str | Path) -> None:
    """`table` is what `leaderboard` returns."""
    with matplotlib.rc_context(STYLE), replacing(out) as draft:
        _figure(table).savefig(draft, dpi=110)


def board_sections(table: pd.DataFrame, sets: list[str]) -> list[Section]:
    """The same for a page, with the answer first."""
    overall, studies = table[table["study"] == OVERALL], table[table["study"] != OVERALL]
    ranking = overall[[*RANKING.split(), "effects_shown", "effects_tested", "note"]]
    shares = studies[["study", "model", "share", "r", "ceiling", "n", "note"]]
    meaning = "A share is r over the noise ceiling, or plain r in a study that has no ceiling."
    source = command(["leaderboard", *sets])
    exhibits = [
        Exhibit("Ranking", ranking, meaning, source=source),
        Exhibit("Shares by study", partial(_figure, table), meaning),
        Exhibit("Each study", shares, meaning, True, f"{source} --format csv"),
    ]
    reasons = studies["note"].str.extract("not counted, as (.*)")[0]
    left_out = (studies["study"] + ", as " + reasons).dropna().unique()
    text = f"Not counted: {'; '.join(left_out)}." if len(left_out) else ""
    return [
        Section("In short", answers=[leader(overall), text]),
        Section("Models", exhibits=exhibits),
    ]


def _figure(table: pd.DataFrame) -> Figure:
    table = table[table["rank"] <= MOST_MODELS]
    overall, studies = table[table["study"] == OVERALL], table[table["study"] != OVERALL]
    studies = studies[studies["counted"]]
    studies = studies[studies["study"].isin(studies["study"].unique()[:MOST_STUDIES])]
    heights = [0.8 + ROW * len(overall), 0.8 + ROW * studies["study"].nunique()]
    figure = Figure((WIDTH, sum(heights)), layout="constrained")
    above, below = figure.subplots(2, height_ratios=heights)
    _ranking(above, overall)
    _grid(below, studies)
    return figure


def _ranking(panel: Axes, rows: pd.DataFrame) -> None:
    places = np.arange(len(rows))
    panel.barh(places, rows["share"], color=list(map(colour, rows["model"])))
    panel.hlines(places, rows["ci_low"], rows["ci_high"], color="black", linewidth=1)
    panel.axvline(1, color="#c1121f", linewidth=1)
    panel.set_yticks(places, [f"{short(row.model)}  {row.rank}" for row in rows.itertuples()])
    panel.set(
        ylim=(len(rows) - 0.4, -0.6),
        xlabel="Mean share of the noise ceiling, with its 95% interval",
    )


def _grid(panel: Axes, rows: pd.DataFrame) -> None:
    def spread(column: str) -> pd.DataFrame:
        return rows.pivot(index="study", columns="rank", values=column).loc[rows["study"].unique()]

    shares, chosen = spread("share"), spread("chosen_on").to_numpy()
    panel.imshow(shares, cmap="RdBu", vmin=-1.5, vmax=1.5, aspect="auto")
    for (down, across), share in np.ndenumerate(shares.to_numpy()):
        text = "" if np.isnan(share) else f"{share:.2f}" + "*" * int(chosen[down, across])
        panel.text(
            across,
            down,
            text,
            ha="center",
            va="center",
            color="white" if abs(share) > 0.85 else "black",
        )
    panel.set_xticks(range(shares.shape[1]), list(map(str, shares.columns)))
    panel.set_yticks(range(len(shares)), list(map(short, shares.index)))
    star = ". * Its form was chosen on this study" if chosen.any() else ""
    panel.set_xlabel(f"The models by rank{star}")
