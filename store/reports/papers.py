"""The results of both papers, with ours beside the published value."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import pandas as pd

from inductdb.store.analysis.choices import Choices, lean, preference
from inductdb.store.analysis.evaluation import agreement, evaluation, splits
from inductdb.store.analysis.ratings import human_means
from inductdb.store.analysis.results import Results
from inductdb.store.analysis.statistics import own_agreement
from inductdb.store.reports import captions
from inductdb.store.reports import figures as draw
from inductdb.store.reports.answers import best_model, is_optimistic
from inductdb.store.reports.effects import effect_exhibits, tests_of
from inductdb.store.reports.fits import CORRELATION, bar_chart, part_names
from inductdb.store.reports.page import Exhibit, Section
from inductdb.store.reports.published import beside

WHOSE = "An imported model is the authors' own predictions. InductDB computed the others."
OWN_ROWS = "Each model is on all the rows that it can score."
FROM_CODE = "A published value is from the paper's text, or from the authors' own code."
TIES = "Here a tie goes to the first option, as in the paper. Elsewhere it counts as a guess."
WELL_COVERED = 0.9
Sets = dict[str, Results]


def in_short(sets: Sets) -> Section:
    """The best of the models that scored all parts of each paper's ratings."""
    answers = []
    for name, paper in (("bhatia2023-ratings", "Bhatia's"), ("isc-ci-ratings", "ISC-CI's")):
        coverage = evaluation(sets[name], own_rows=True).groupby("model")["coverage"].min()
        table = evaluation(
            replace(sets[name], wanted=list(coverage.index[coverage > WELL_COVERED]))
        )
        answers.append(f"{paper} ratings: {best_model(table, part_names(table))}")
    return Section("In short", answers=answers)


def _by_model(ours: pd.DataFrame, published: str, results: Results) -> pd.DataFrame:
    """From models by measures, with who computed each, and what to know of it on this set."""
    notes = {model: "; ".join(results.caveats(model)) for model in results.scores}
    table = beside(ours.rename_axis("model"), published, {m: n for m, n in notes.items() if n})
    theirs = table["model"].str.contains(r"^imported:|^\W published")
    table.insert(0, "computed by", theirs.map({True: "the authors", False: "InductDB"}))
    return table


def _wide(table: pd.DataFrame, measure: str, value: str) -> pd.DataFrame:
    wide = table.pivot(index="model", columns=measure, values=value)
    return wide.loc[table["model"].unique(), table[measure].unique()].astype(float)


def _ratings(results: Results) -> tuple[Exhibit, pd.DataFrame]:
    """Figure 2 of either paper, and its values."""
    table = evaluation(results, own_rows=True)
    # An r on a fraction of a data set would pass for an r on all of it.
    table = table[(table["coverage"] > WELL_COVERED) & table["r"].notna()]
    values = _wide(table, "Dataset", "r")
    figure = bar_chart("Figure 2: correlation with people", table, "Dataset", "r", CORRELATION)
    return figure, values.assign(mean=values.mean(axis=1, skipna=False))


def bhatia(sets: Sets) -> Section:
    return Section("Bhatia (2023)", WHOSE, [*_bhatias_ratings(sets), *_bhatias_effects(sets)])


def _bhatias_ratings(sets: Sets) -> Iterator[Exhibit]:
    figure, values = _ratings(ratings := sets["bhatia2023-ratings"])
    yield figure
    parts = {"Existing data sets": "^(Rips|Osherson)", "New data sets": "^Exp"}
    means = {n: values.filter(regex=p).mean(axis=1, skipna=False) for n, p in parts.items()}
    caption = (
        f"The bars of figure 2. The text prints the means of 2A, the existing data sets, and of "
        f"2B, the new ones. {OWN_ROWS}"
    )
    yield Exhibit(
        "Figure 2: Pearson r", _by_model(values.assign(**means), "means", ratings), caption
    )


def _bhatias_effects(sets: Sets) -> Iterator[Exhibit]:
    table = tests_of(both := [sets["bhatia2023-effects"]])
    grid, groups, tests = effect_exhibits(both, table)
    yield replace(groups, title="Figures 3 and 4: the effects")
    his = table[table["model"] == "imported:Feature Overlap"].set_index("effect")
    caption = "Table 1 as his own Feature Overlap predictions give it, and as it is printed."
    yield Exhibit(
        "Table 1", beside(his[["difference", "t", "n"]].astype(float), "table-1"), caption
    )
    yield replace(grid, title="Table 1 for each model: t")
    yield replace(tests, title="Table 1 for each model: all tests", folded=True)
    examples = sets["bhatia2023-osherson"]
    yield Exhibit(
        "Figure 3: Osherson's examples",
        examples.rows[["effect", "condition", "premises", "conclusion"]].join(examples.scores),
        "Each model's scores for the arguments that have large markers in figure 3.",
        folded=True,
    )


def isc_ci(sets: Sets) -> Section:
    fits = {s: evaluation(sets[f"isc-ci-{s}"], own_rows=True) for s in ("4a", "4b")}
    asymmetry, context = (table.set_index("model", drop=False) for table in fits.values())
    clear = Choices(sets["isc-ci-4a"].rows, sets["isc-ci-4a"].responses).clear
    asymmetry["clear_agreed"] = agrees_as_published(sets["isc-ci-4a"])[clear].sum()
    asymmetry["share"] = asymmetry["clear_agreed"] / asymmetry["clear"]
    context["share"] = context["pairs_agreed"] / context["pairs_shown"]
    similarity = evaluation(sets["leuven-similarity"], own_rows=True)
    counts = {
        "4a agreed, of 34": asymmetry["clear_agreed"],
        "4a R squared": asymmetry["r_squared"],
        "4b agreed, of 38": context["pairs_agreed"],
    }
    exhibits = [
        *_study_1(sets),
        _preferences(sets["isc-ci-2a"], "Figure 5: study 2a", "chose the single premise"),
        _preferences(sets["isc-ci-2b"], "Figure 6: study 2b", "chose the context's match"),
        _similarity(sets["leuven-similarity"], similarity),
        _studies_2_and_3(sets, similarity),
        _agreed("Figure 8, left: study 4a", asymmetry, f"clear asymmetries. {TIES}"),
        _asymmetries(sets["isc-ci-4a"]),
        _agreed("Figure 10: study 4b", context, "context effects."),
        Exhibit(
            "Figures 8 and 10: study 4",
            _by_model(_merged(counts), "studies", sets["isc-ci-4a"]),
            f"The counts behind the bars of figures 8 and 10, as the text prints them. {TIES}",
        ),
        _participants(sets),
    ]
    return Section("Giallanza, Rogers and Cohen: ISC-CI", WHOSE, exhibits)


def _study_1(sets: Sets) -> Iterator[Exhibit]:
    figure, values = _ratings(ratings := sets["isc-ci-ratings"])
    yield figure
    caption = f"The bars of figure 2, for study 1a. {FROM_CODE} {OWN_ROWS}"
    yield Exhibit("Figure 2: Pearson r", _by_model(values, "ratings", ratings), caption)
    table = tests_of([factors := sets["isc-ci-factors"]])
    grid, groups, tests = effect_exhibits([factors], table)
    yield replace(groups, title="Figures 3 and 4: study 1b, and the split by similarity")
    yield replace(grid, title="Figures 3 and 4: verdicts")
    caption = f"The t of each pair of bars in figures 3 and 4. {FROM_CODE}"
    t = _by_model(_wide(table, "effect", "t"), "factors", factors)
    yield Exhibit("Figures 3 and 4: Student's t", t, caption)
    yield replace(tests, title="Figures 3 and 4: all tests", folded=True)


def _agreed(title: str, table: pd.DataFrame, what: str) -> Exhibit:
    opening = f"The share in which a model goes the same way as people, of their {what}"
    return bar_chart(title, table.drop(columns="ceiling"), "stimulus_set", "share", opening)


def _studies_2_and_3(sets: Sets, similarity: pd.DataFrame) -> Exhibit:
    summary = {}
    for study in ("2a", "2b"):
        summary[f"{study} agreement"] = agrees_as_published(sets[f"isc-ci-{study}"]).mean()
        summary[f"{study} share"] = _second_options(sets[f"isc-ci-{study}"])
    summary["3 mean r"] = similarity.groupby("model")["r"].mean()
    caption = (
        "A share is a diamond of figure 5 or 6, and the mean r is over figure 7. Agreement is with "
        f"most people, and a note of optimism is for study 2b. {FROM_CODE} {TIES}"
    )
    table = _by_model(_merged(summary), "studies", sets["isc-ci-2b"])
    return Exhibit("Figures 5 to 7: studies 2 and 3", table, caption)


def _merged(measures: dict[str, pd.Series]) -> pd.DataFrame:
    """One row for a model, whether it judged both directions or went through the accumulators."""
    table = pd.DataFrame(measures).astype(float)
    return table.groupby(
        table.index.str.replace(r",(direction|choice)=\w+", "", regex=True)
    ).first()


def _participants(sets: Sets) -> Exhibit:
    studies = ["2a", "2b", "4a", "4b"]
    people = agreement(sets["isc-ci-2a"].db, [f"isc-ci-{study}" for study in studies])
    columns = "participants median_share above_chance n clear pairs pairs_shown".split()
    ours = people[people["option"] == 2][columns].astype(float)
    ours.index = pd.Index(studies, name="study")
    ours.loc[studies[2:], columns[1:3]] = float("nan")  # Their options have no meaningful order.
    caption = (
        "From the text beside figures 5, 6, 8 and 10. median_share and above_chance are of those "
        "who chose as predicted. Of n choices, clear ones have a significant majority, and "
        "pairs_shown have the context effect."
    )
    return Exhibit("Figures 5 to 10: the participants", beside(ours, "people"), caption)


def _picks(values: pd.Series) -> pd.Series:
    """The favoured option of each choice. A tie goes to option 1."""
    return preference(values.unstack().dropna()).idxmax(axis=1)


def _second_options(results: Results) -> pd.Series:
    return results.scores.apply(lambda scores: _picks(scores).eq(2).mean())


def agrees_as_published(results: Results) -> pd.DataFrame:
    """Whether each model picks the majority's option, where a tie goes to option 1."""
    majority = _picks(results.rows["human"])
    scored = results.scores.dropna(axis="columns", how="all")
    return scored.apply(
        lambda scores: (own := _picks(scores)).eq(majority[own.index]).astype(float)
    )


def _preferences(results: Results, title: str, label: str) -> Exhibit:
    second = results.responses["option"].eq(2).groupby(results.responses["participant"]).mean()
    stars = {m: f"{m} *" for m in results.scores if is_optimistic(results.caveats(m))}
    marks = _second_options(results).rename(stars).to_frame("people").T
    caption = f"The box is over participants. A diamond is a model's share of the choices. {TIES}"
    if stars:
        caption += f" {captions.STAR}"
    return Exhibit(title, partial(draw.distributions, {"people": second}, label, marks), caption)


def _similarity(results: Results, table: pd.DataFrame) -> Exhibit:
    people = {
        keys["Domain"]: own_agreement(human_means(rows, responses)[1])
        for keys, rows, responses in splits(results, ())
    }
    figure = partial(
        draw.distributions, people, "r with people's mean", _wide(table, "Domain", "r").T
    )
    caption = (
        "A box is over participants, each against the mean of the others. A diamond is a model."
    )
    return Exhibit("Figure 7: study 3", figure, caption)


def _asymmetries(results: Results) -> Exhibit:
    choices = Choices(results.rows, results.responses)
    own = results.scores.filter(regex="^(?!imported:)")
    leans = own.apply(lambda scores: lean(scores.unstack()))[choices.clear]
    figure = partial(draw.scatters, lean(choices.shares)[choices.clear], leans)
    caption = "A point is a clear pair: how far one direction leads, for a model and for people."
    return Exhibit("Figure 8, right: the size of the asymmetry", figure, caption)
