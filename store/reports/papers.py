"""The results of both papers, with ours beside the published value."""

import tomllib
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from inductdb.store.analysis.choices import Choices, lean, preference
from inductdb.store.analysis.evaluation import agreement, evaluation, splits
from inductdb.store.analysis.group_effects import effect_table
from inductdb.store.analysis.ratings import human_means
from inductdb.store.analysis.results import Results
from inductdb.store.analysis.statistics import own_agreement
from inductdb.store.reports import figures as draw
from inductdb.store.reports.page import Exhibit, Section
from inductdb.store.reports.sets import BARS, effect_exhibits

PUBLISHED = tomllib.loads((Path(__file__).parent / "published.toml").read_text())
BESIDE = (
    "A published value is from the paper's text, or from the authors' own code. Imported rows are "
    "the authors' predictions, analysed here. Each model is on all the rows that it can score."
)
TIES = "Here a tie goes to the first option, as in the paper. In `evaluate` it does not."
Sets = dict[str, Results]


def _beside(ours: pd.DataFrame, published: str | None = None) -> pd.DataFrame:
    """From measures by models, a row for each model, followed by its published row."""
    rows = {}
    for model, values in ours.items():
        rows[model] = values
        known = PUBLISHED.get(published or "", {})
        if figures := known.get(model) or known.get(str(model).partition(":")[0]):
            theirs = pd.Series(figures).reindex(ours.index).where(values.notna())
            rows[f"\u21b3 published ({model})"] = theirs
    table = pd.DataFrame(rows).T.dropna(how="all").rename_axis("model").reset_index()
    table["model"] = table["model"].str.replace(r"^(\W published) .*", r"\1", regex=True)
    theirs = table["model"].str.contains(r"^imported:|^\W published")
    table.insert(0, "computed by", theirs.map({True: "the authors", False: "InductDB"}))
    return table


def _wide(table: pd.DataFrame, measure: str, value: str) -> pd.DataFrame:
    wide = table.pivot(index=measure, columns="model", values=value)
    return wide.loc[table[measure].unique(), table["model"].unique()].astype(float)


def _ratings(results: Results, title: str, published: str | None) -> list[Exhibit]:
    table = evaluation(results, own_rows=True)
    # An r on a fraction of a data set would pass for an r on all of it.
    table = table[(table["coverage"] > 0.9) & table["r"].notna()]
    means = _beside(_wide(table, "Dataset", "r"), published)
    means["mean"] = means.iloc[:, 2:].mean(axis=1, skipna=False)
    return [
        Exhibit(title, partial(draw.bars, table, "Dataset", "r", "r"), BARS),
        Exhibit("Pearson r", means, BESIDE),
    ]


def bhatia(sets: Sets) -> Section:
    grid, groups, tests = effect_exhibits([sets["bhatia2023-effects"]])
    table = effect_table(sets["bhatia2023-effects"])
    printed = "The paper prints 9.96 for the inclusion fallacy and 7.86 for specific monotonicity."
    examples = sets["bhatia2023-osherson"]
    return Section(
        "Bhatia (2023)",
        "Models whose names begin with imported: are his own predictions, and give the published "
        "values. InductDB computed the others. The form of a completion was chosen partly on these "
        "data, so its figures are optimistic.",
        [
            *_ratings(sets["bhatia2023-ratings"], "Figure 2: predictive accuracy", None),
            replace(groups, title="Figures 3 and 4, A to D: the effects"),
            replace(grid, title="Table 1: t", caption=f"{grid.caption} {printed}"),
            Exhibit("Table 1: differences", _wide(table, "effect", "difference").reset_index()),
            replace(tests, title="Table 1: all tests"),
            Exhibit(
                "Osherson's examples, the large markers of figure 3",
                examples.rows[["effect", "condition", "premises", "conclusion"]].join(
                    examples.scores
                ),
                folded=True,
            ),
        ],
    )


def isc_ci(sets: Sets) -> Section:
    grid, groups, tests = effect_exhibits([sets["isc-ci-factors"]])
    t = _wide(effect_table(sets["isc-ci-factors"]), "effect", "t")
    fits = {s: evaluation(sets[f"isc-ci-{s}"], own_rows=True) for s in ("2a", "2b", "4a", "4b")}
    fits = {study: table.set_index("model", drop=False) for study, table in fits.items()}
    clear = Choices(sets["isc-ci-4a"].rows, sets["isc-ci-4a"].responses).clear
    fits["4a"]["clear_agreed"] = agrees_as_published(sets["isc-ci-4a"])[clear].sum()
    similarity = evaluation(sets["leuven-similarity"], own_rows=True)
    summary = {
        "2a agreement": agrees_as_published(sets["isc-ci-2a"]).mean(),
        "2b agreement": agrees_as_published(sets["isc-ci-2b"]).mean(),
        "3 mean r": similarity.groupby("model")["r"].mean(),
        "4a agreed, of 34": fits["4a"]["clear_agreed"],
        "4a R squared": fits["4a"]["r_squared"],
        "4b agreed, of 38": fits["4b"]["pairs_agreed"],
    }
    # One row for a model, whether it judged both directions or went through the accumulators.
    studies = pd.DataFrame(summary).astype(float)
    studies = studies.groupby(
        studies.index.str.replace(",(direction|choice)=\\w+", "", regex=True)
    ).first()
    people = agreement(sets["isc-ci-2a"].db, [f"isc-ci-{study}" for study in fits])
    shares = {"4a": ("clear_agreed", "clear"), "4b": ("pairs_agreed", "pairs_shown")}
    agreed = {
        s: fits[s].assign(share=fits[s][hits] / fits[s][of]) for s, (hits, of) in shares.items()
    }
    bars = partial(draw.bars, panel_by="stimulus_set", value="share", label="agreement with people")
    return Section(
        "Giallanza, Rogers and Cohen: ISC-CI",
        "InductDB computed each model that is not marked imported or published. The form and "
        "defaults of focus were chosen on these data, so its figures are optimistic.",
        [
            *_ratings(sets["isc-ci-ratings"], "Figure 2: study 1a", "ratings"),
            replace(groups, title="Figures 3 and 4: study 1b, and the split by similarity"),
            grid,
            Exhibit("Student's t", _beside(t, "factors"), BESIDE),
            tests,
            _preferences(sets["isc-ci-2a"], "Figure 5: study 2a", "chose the single premise"),
            _preferences(sets["isc-ci-2b"], "Figure 6: study 2b", "chose the context's match"),
            _similarity(sets["leuven-similarity"], similarity),
            Exhibit("Figure 8, left: study 4a", partial(bars, agreed["4a"]), TIES),
            _asymmetries(sets["isc-ci-4a"]),
            Exhibit("Figure 10: study 4b", partial(bars, agreed["4b"])),
            Exhibit("Studies 2 to 4", _beside(studies.T, "studies"), f"{BESIDE} {TIES}"),
            Exhibit(
                "The participants",
                people,
                "Published: in 2a a median of .848 and 21 of 29 above half; in 2b .843 and "
                "43 of 50; "
                "34 of 50 clear pairs in 4a; 38 of 41 sets in 4b.",
            ),
        ],
    )


def agrees_as_published(results: Results) -> pd.DataFrame:
    """Whether each model picks the majority's option, where a tie goes to option 1."""

    def picks(values: pd.Series) -> pd.Series:
        return preference(values.unstack().dropna()).idxmax(axis=1)

    majority = picks(results.rows["human"])
    scored = results.scores.dropna(axis="columns", how="all")
    return scored.apply(lambda scores: (own := picks(scores)).eq(majority[own.index]).astype(float))


def _preferences(results: Results, title: str, label: str) -> Exhibit:
    second = results.responses["option"].eq(2).groupby(results.responses["participant"]).mean()
    models = results.scores.apply(lambda scores: preference(scores.unstack())[2].mean())
    marks = models.to_frame("people").T
    caption = "The box is over participants. A diamond is a model's share of the choices."
    return Exhibit(title, partial(draw.distributions, {"people": second}, label, marks), caption)


def _similarity(results: Results, table: pd.DataFrame) -> Exhibit:
    people = {
        keys["Domain"]: own_agreement(human_means(rows, responses)[1])
        for keys, rows, responses in splits(results, ())
    }
    figure = partial(
        draw.distributions, people, "r with people's mean", _wide(table, "Domain", "r")
    )
    caption = "A box is over participants, each against the mean of the others."
    return Exhibit("Figure 7: study 3", figure, caption)


def _asymmetries(results: Results) -> Exhibit:
    choices = Choices(results.rows, results.responses)
    own = results.scores.filter(regex="^(?!imported:)")
    leans = own.apply(lambda scores: lean(scores.unstack()))[choices.clear]
    figure = partial(draw.scatters, lean(choices.shares)[choices.clear], leans)
    return Exhibit("Figure 8, right: the size of the asymmetry", figure)
