"""The report's figures. Each takes a table that an analysis gives."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from inductdb.store.analysis.statistics import deviation, pearson
from inductdb.store.arrays import rescaled

STYLE: Any = {
    "text.parse_math": False,  # A name may hold dollar signs.
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "inductdb",
}
WIDTH = 10
OWN, IMPORTED, HIGH, LOW = "#2a6f97", "#9aa5b1", "#6a4c93", "#f4a259"
VERDICTS = {"shown": "#8fd0a8", "absent": "#e4e7eb", "reversed": "#f2a09b"}
MOST_POINTS, MOST_ACROSS = 2_000, 5


def short(label: object, width: int = 44) -> str:
    text = str(label).replace("space=", "")
    return text if len(text) <= width else f"{text[: width - 9]}\u2026{text[-8:]}"


def colour(model: str) -> str:
    return IMPORTED if model.startswith("imported:") else OWN


def _panels(titles: Sequence[object], height: float, **shared: bool) -> Iterator[Any]:
    down = -(-len(titles) // MOST_ACROSS)
    across = -(-len(titles) // down)
    figure = Figure((min(WIDTH, 2.5 + 2.5 * across), down * height), layout="constrained")
    axes = figure.subplots(down, across, squeeze=False, **shared).ravel()  # type: ignore[call-overload]
    for spare in axes[len(titles) :]:
        spare.set_axis_off()
    for panel, title in zip(axes, titles, strict=False):
        panel.set_title(textwrap.fill(short(title, 70), 28 if across < 4 else 20))
        yield panel


def bars(table: pd.DataFrame, panel_by: str, value: str) -> Figure:
    """A bar for each model, with its interval and the noise ceiling where the table has them."""
    models, groups = list(table["model"].unique()), list(table.groupby(panel_by, sort=False))
    panels = _panels([name for name, _ in groups], 1 + 0.21 * len(models), sharey=True, sharex=True)
    for panel, (_, group) in zip(panels, groups, strict=True):
        rows, places = group.set_index("model").reindex(models), np.arange(len(models))
        panel.barh(places, rows[value].astype(float), color=list(map(colour, models)))
        if value == "r":
            panel.hlines(places, rows["ci_low"], rows["ci_high"], color="black", linewidth=1)
            panel.axvline(0, color="black", linewidth=0.6)
        if "ceiling" in rows:
            panel.vlines(rows["ceiling"], places - 0.5, places + 0.5, color="#c1121f")
        panel.set_yticks(places, map(short, models))
        panel.set(ylim=(len(models) - 0.4, -0.6), xlabel=value)
    figure: Figure = panel.figure
    return figure


def scatters(human: pd.Series, scores: pd.DataFrame) -> Figure:
    for panel, (model, values) in zip(
        _panels(list(scores), 2.5, sharey=True), scores.items(), strict=True
    ):
        points = pd.DataFrame({"x": values, "y": human}).dropna()
        if not np.isnan(r := pearson(points["x"], points["y"])):
            ends = points["x"].agg(["min", "max"])
            slope = r * deviation(points["y"]) / deviation(points["x"])
            line = points["y"].mean() + slope * (ends - points["x"].mean())
            panel.plot(ends, line, color="black", linewidth=1)
            panel.set_title(f"{panel.get_title()}\nr = {r:.2f}, n = {len(points):,}")
        points = points.sample(min(len(points), MOST_POINTS), random_state=0)
        panel.scatter(
            *points.T.values, s=9, alpha=0.5, lw=0, color=colour(str(model)), rasterized=True
        )
        panel.set(xlabel="score", ylabel="people" * panel.get_subplotspec().is_first_col())
    figure: Figure = panel.figure
    return figure


def high_and_low(effects: dict[str, tuple[pd.Series, pd.DataFrame]]) -> Figure:
    """From each effect's conditions and scores, the groups' means with 95% intervals."""
    models = list(next(iter(effects.values()))[1])
    panels = _panels(list(effects), 1 + 0.21 * len(models), sharey=True, sharex=True)
    for panel, (conditions, scores) in zip(panels, effects.values(), strict=True):
        scores = rescaled(scores, axis=0)
        groups = ((scores - scores.mean()) / scores.std()).groupby(conditions)
        means, margins = (
            table.reindex(["high", "low"]) for table in (groups.mean(), 1.96 * groups.sem())
        )
        places = np.arange(len(models))
        for name, colour, shift in (("high", HIGH, -0.12), ("low", LOW, 0.12)):
            style = {"fmt": "o", "color": colour, "markersize": 4, "label": name}
            panel.errorbar(
                means.loc[name], places + shift, xerr=margins.loc[name].fillna(0), **style
            )
        panel.set_yticks(places, map(short, models))
        panel.set(ylim=(len(models) - 0.4, -0.6))
    figure: Figure = panel.figure
    figure.supxlabel("mean score, in standard deviations", fontsize=9)
    figure.legend(
        *panel.get_legend_handles_labels(), loc="outside upper right", ncols=2, frameon=False
    )
    return figure


def verdict_grid(effects: pd.DataFrame) -> Figure:
    """Models by effects, coloured by verdict, with each t."""
    order = {"index": effects["effect"].unique(), "columns": effects["model"].unique()}
    cells = effects.drop_duplicates(["effect", "model"]).set_index(["effect", "model"])
    verdicts, t = (cells[column].unstack().reindex(**order) for column in ("verdict", "t"))
    codes = verdicts.map(lambda verdict: list(VERDICTS).index(verdict), na_action="ignore")
    size = (min(WIDTH, 4 + 0.8 * t.shape[1]), 1.9 + 0.28 * len(t))
    figure = Figure(size, layout="constrained")
    panel = figure.subplots()
    colours = ListedColormap(list(VERDICTS.values()))
    panel.pcolormesh(codes.astype(float), cmap=colours, vmin=0, vmax=2, edgecolors="white")
    for (row, column), value in np.ndenumerate(t.to_numpy(float)):
        if not np.isnan(value):
            panel.text(column + 0.5, row + 0.5, f"{value:.1f}", ha="center", va="center")
    labels = list(map(short, t.columns))
    panel.set_xticks(
        np.arange(t.shape[1]) + 0.5, labels, rotation=25, ha="right", rotation_mode="anchor"
    )
    panel.set_yticks(np.arange(len(t)) + 0.5, map(short, t.index))
    panel.invert_yaxis()
    panel.spines[:].set_visible(False)
    patches = [Patch(color=colour, label=verdict) for verdict, colour in VERDICTS.items()]
    figure.legend(handles=patches, loc="outside upper right", ncols=3, frameon=False)
    return figure


def distributions(
    values: dict[str, pd.Series], label: str, marks: pd.DataFrame | None = None
) -> Figure:
    """A box for each series. `marks` has a point to draw for each of them and each model."""
    figure = Figure((WIDTH * 0.85, 1.2 + 0.36 * len(values)), layout="constrained")
    panel = figure.subplots()
    names = [short(name) for name in values]
    panel.boxplot(list(values.values()), tick_labels=names, orientation="horizontal", widths=0.6,
                  medianprops={"color": "black"}, flierprops={"markersize": 3})  # fmt: skip
    if marks is not None:
        for model, points in marks.reindex(list(values)).items():
            panel.plot(points, np.arange(len(values)) + 1, "D", markersize=4, label=short(model))
        figure.legend(loc="outside right upper", frameon=False)
    panel.set_xlabel(label)
    panel.invert_yaxis()
    return figure
