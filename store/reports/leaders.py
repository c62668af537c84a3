"""The leaderboard as a figure: the models in order, and each study's shares beneath."""

from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from inductdb.store.analysis.standings import OVERALL
from inductdb.store.errors import InputError
from inductdb.store.formats.writer import replacing
from inductdb.store.reports.figures import STYLE, WIDTH, colour, short

MOST_MODELS, MOST_STUDIES, ROW = 15, 60, 0.24


def check_name(out: str | Path) -> None:
    if Path(out).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"End the figure's name, {str(out)!r}, in .png, .svg or .pdf.")


def draw(table: pd.DataFrame, out: str | Path) -> None:
    """`table` is what `leaderboard` returns."""
    table = table[table["rank"] <= MOST_MODELS]
    overall, studies = table[table["study"] == OVERALL], table[table["study"] != OVERALL]
    studies = studies[studies["counted"]]
    studies = studies[studies["study"].isin(studies["study"].unique()[:MOST_STUDIES])]
    heights = [0.8 + ROW * len(overall), 0.8 + ROW * studies["study"].nunique()]
    with matplotlib.rc_context(STYLE), replacing(out) as draft:
        figure = Figure((WIDTH, sum(heights)), layout="constrained")
        above, below = figure.subplots(2, height_ratios=heights)
        _ranking(above, overall)
        _grid(below, studies)
        figure.savefig(draft, dpi=110)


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
    panel.set_xlabel("The models by rank. * Its form was chosen on this study")
