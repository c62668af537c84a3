"""The stimuli and human data of the ISC-CI paper. Its study 3 is in the data set `leuven`."""

from collections.abc import Iterator

import pandas as pd

from inductdb.store.datasets.dataset import Dataset, Loader, pair_up
from inductdb.store.datasets.download import on_github
from inductdb.store.entities.summary import Summary

ARGUMENT = ["Premise 1", "Premise 2", "Premise 3", "Conclusion"]
GPT = ["GPT-3.5", "GPT-4"]
EFFECTS = {
    "Premise-Conclusion Similarity": "similarity",
    "Conclusion Typicality": "conclusion-typicality",
    "Premise Diversity": "diversity-specific",
    "Monotonicity": "monotonicity-specific",
    "Non-Monotonicity (In-Category)": "nonmonotonicity-in-category",
    "Non-Monotonicity (Cross-Category)": "nonmonotonicity-specific",
    "Thematic Match": "context-categorization",
}


def _load(source: Loader) -> Iterator[Summary]:
    rated = source.files.csv("induction_arguments.csv")
    rows = rated[[*ARGUMENT, "Dataset"]].assign(rating=rated["Human"])
    scores = rated[["Overlap (Bhatia)", "SCM (Han)", *GPT]]
    yield from source.stimuli("isc-ci-ratings", rows, scores, by="Dataset")
    yield from _factors(source)
    yield from _two_way(source, "isc-ci-2a", "context_dependent_nonmonotonicity", "induction")
    yield from _two_way(source, "isc-ci-2b", "thematic_arguments", "induction")
    yield from _two_way(source, "isc-ci-4a", "similarity_asymmetry", "similarity")
    yield from _three_way(source)


def _factors(source: Loader) -> Iterator[Summary]:
    factors = source.files.csv("inductive_phenomena.csv")
    rows = factors[[*ARGUMENT, "Phenomenon"]].assign(
        group=factors["Argument Group"].str.lower(), effect=factors["Phenomenon"].map(EFFECTS)
    )
    edited = rows["effect"].str.contains("monotonicity")
    themed = rows["effect"] == "context-categorization"
    # What the two rows of a pair have in common, beside the first premise.
    shared = rows["Conclusion"].where(edited, rows["Premise 2"])
    pairs = pair_up(rows.assign(shared=shared), ["effect", "Premise 1", "shared"])
    rows["pair"] = pairs.where(edited | themed)
    yield from source.stimuli("isc-ci-factors", rows, factors[GPT])


def _two_way(source: Loader, name: str, file: str, task: str) -> Iterator[Summary]:
    trials = source.files.csv(f"{file}.csv").dropna(axis="columns", how="all")
    keys = [column for column in trials if column.startswith(("Argument 1-", "Argument 2-"))]
    rows = trials[keys].drop_duplicates(ignore_index=True).reset_index(names="id")
    judged = source.files.csv(f"{file}_llm.csv")
    if "Conclusion" in judged:  # A rating for each argument.
        scores = pd.concat(
            rows.rename(columns=lambda column, n=n: column.removeprefix(f"Argument {n}-"))
            .merge(judged)
            .assign(option=n)
            for n in (1, 2)
        )
    else:
        scores = _picks(rows.merge(judged[[*keys, *GPT]]), {1: 1, 2: 2})
    yield from source.stimuli(name, rows.assign(task=task), scores[["id", "option", *GPT]])
    chosen = trials.merge(rows).assign(value=lambda frame: frame["Argument 2 Chosen"] + 1)
    yield source.responses(name, [chosen[["participant_id", "id", "value"]]])


def _three_way(source: Loader) -> Iterator[Summary]:
    """The first two options are the same in both rows of a pair, and the third differs."""
    trials = source.files.csv("similarity_in_context.csv")
    items = ["Premise 1", "Conclusion 1", "Conclusion 2", "Distractor 1", "Distractor 2"]
    keys = [*items, "Participant Group"]
    sets = trials[keys].drop_duplicates().sort_values(keys, ignore_index=True)
    sets = sets.reset_index(names="id")
    first = sets["Participant Group"] == "Distractor 1"
    rows = sets[["id", *items[:3]]].assign(
        **{"Conclusion 3": sets["Distractor 1"].where(first, sets["Distractor 2"])},
        task="similarity",
        effect="similarity-context",
        # The first distractor clusters with the second option, so the first option stands out.
        group=first.map({True: "high", False: "low"}),
        pair=sets.groupby(items).ngroup(),
    )
    judged = sets.merge(source.files.csv("similarity_in_context_llm.csv")[[*keys, *GPT]])
    scores = _picks(judged, {1: 1, 2: 3, 3: 2})[["id", "option", *GPT]]
    yield from source.stimuli("isc-ci-4b", rows, scores)
    chosen = trials.merge(sets)
    chosen["value"] = 3 - 2 * chosen["Conclusion 1 Chosen"] - 1 * chosen["Conclusion 2 Chosen"]
    yield source.responses("isc-ci-4b", [chosen[["participant_id", "id", "value"]]])


def _picks(judged: pd.DataFrame, codes: dict[int, int]) -> pd.DataFrame:
    """Score 1 for the option that a model picked and 0 for the others."""
    return pd.concat(
        (judged[GPT] == code).astype(int).assign(id=judged["id"], option=option)
        for option, code in codes.items()
    )


ISC_CI = Dataset(
    name="isc-ci",
    holds="Five sets of ratings, seven factors, and the choices of studies 2a, 2b, 4a and 4b",
    citation="Giallanza, Rogers and Cohen, An Integrated Model of Semantics and Control, Part 2",
    terms="None stated",
    load=_load,
    downloads=on_github(
        "tylergiallanza/IntegratedSemanticsControlContextInference",
        "bf9f678a15a557142929790a3177a26671511235",
        [
            (
                "data/generalization_experiments/induction_arguments.csv",
                "997524a11008b6d15319e2fdf0a4906ce9cd15c7b73a9c16897db91c5932bd7b",
            ),
            (
                "data/generalization_experiments/inductive_phenomena.csv",
                "26beb9b39532ab503a5b46804ca01aad6817fdcd8030b3ce3911cbce8e9c4aca",
            ),
            (
                "data/generalization_experiments/context_dependent_nonmonotonicity.csv",
                "fa0dba8607ced96bff2b7893ef88ca9031282828b29aeaf1877a51d965a8292e",
            ),
            (
                "data/generalization_experiments/context_dependent_nonmonotonicity_llm.csv",
                "d72ddf36a0fa9bc066477a659e2ca2b6a24ff515aea1d07ac4f9fd7c887e5220",
            ),
            (
                "data/generalization_experiments/thematic_arguments.csv",
                "712fb587f6d4b367a8b112a1eb6739d4945770e29795b6784cad25e1309a7854",
            ),
            (
                "data/generalization_experiments/thematic_arguments_llm.csv",
                "3fa152dba3aa3531adc59c220561b33b4cf0b7626820b5322661994e74fc890d",
            ),
            (
                "data/similarity_experiments/similarity_asymmetry.csv",
                "e5419e0094beb35fd2dadd635d5976354dc1b0158534fe5ab76ed7cb6656d3dc",
            ),
            (
                "data/similarity_experiments/similarity_asymmetry_llm.csv",
                "97f02a102efbe67ddd87a11ab3e10c33e6d07549fd9d0626326d5704bc6e7fb9",
            ),
            (
                "data/similarity_experiments/similarity_in_context.csv",
                "3a71370eb7ccb67d8fb3d05feb609783108a43051ab56a951d7cc595b8783f9e",
            ),
            (
                "data/similarity_experiments/similarity_in_context_llm.csv",
                "5b4d8f76d557cbce8bfa9fc5ffce19450e8546e169d1ac6f64ba4d59e583433d",
            ),
        ],
    ),
)
